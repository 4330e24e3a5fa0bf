"""Checks that an output path replaces no input, no other kind of result and no unrelated file."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from frpcurate.core.errors import StorageError
from frpcurate.storage.manifest import ResultKind, has_manifest, read_manifest

# File managers create these in any directory that they display. Compared in lower case.
FILE_MANAGER_FILES = frozenset({".ds_store", "._.ds_store", "thumbs.db", "desktop.ini"})
# A result holds its own copy of these inputs, which the user edits and passes back to the next run.
CONFIGURATION_FILES = frozenset({"rules.yaml", "schema.yaml", "decisions.yaml"})

_CHOOSE_ANOTHER_OUTPUT = "Choose another --out."


def resolve_input_paths(*inputs: object) -> tuple[Path, ...]:
    """Return the absolute path of each of `inputs` that names an existing file or directory.

    Other values, such as DataFrames, None and the names of bundled files, are skipped.
    """
    paths = (Path(value) for value in inputs if isinstance(value, str | PathLike))
    return tuple(path.resolve() for path in paths if path.exists())


def validate_output_directory(directory: Path, kind: ResultKind, input_paths: Iterable[Path] = ()) -> None:
    """Raise an error unless `directory` can take a result of `kind` computed from `input_paths`.

    An input file may lie in `directory` if the user put it there, or if it is a configuration file,
    because writing the directory preserves those.
    """
    directory = directory.resolve()
    if _is_within(Path.cwd(), directory):
        raise StorageError(
            f"{directory} contains the working directory, so it cannot be replaced. {_CHOOSE_ANOTHER_OUTPUT}"
        )
    manifest = read_manifest(directory) if has_manifest(directory) else None
    if manifest and manifest.kind != kind:
        raise StorageError(
            f"{directory} holds {_describe_kind(manifest.kind)}, which {_describe_kind(kind)} must not "
            f"replace. {_CHOOSE_ANOTHER_OUTPUT}"
        )
    input_paths = resolve_input_paths(*input_paths)
    _validate_outside_input_directories(directory, input_paths)
    if manifest is None:
        if directory.exists() and not _is_empty_directory(directory):
            raise StorageError(
                f"{directory} was not written by frpcurate, so it is left as it is. Choose a new "
                "or empty directory with --out."
            )
        return
    for name in manifest.file_hashes:
        if Path(name).name not in CONFIGURATION_FILES:
            validate_not_an_input(directory / name, input_paths)


def validate_output_file(path: Path, input_paths: Iterable[Path] = ()) -> None:
    """Raise an error if the file `path` is one of `input_paths`, inside one, or part of a result."""
    path = path.resolve()
    input_paths = resolve_input_paths(*input_paths)
    validate_not_an_input(path, input_paths)
    _validate_outside_input_directories(path, input_paths)
    for directory in filter(has_manifest, path.parents):
        manifest = read_manifest(directory)
        if any(_is_same_file(path, directory / name) for name in manifest.file_hashes):
            raise StorageError(
                f"{path} is part of the {manifest.kind or 'result'} in {directory}, and would be "
                f"replaced. {_CHOOSE_ANOTHER_OUTPUT}"
            )


def validate_not_an_input(path: Path, input_paths: Iterable[Path]) -> None:
    """Raise an error if `path`, which is about to be replaced, is one of `input_paths`."""
    if is_input(path, input_paths):
        raise StorageError(f"{path} is an input of this run, and would be replaced. {_CHOOSE_ANOTHER_OUTPUT}")


def is_input(path: Path, input_paths: Iterable[Path]) -> bool:
    """Return whether `path` is one of `input_paths`, however either is spelled."""
    return any(_is_same_file(path, input_path) for input_path in input_paths)


def _validate_outside_input_directories(output_path: Path, input_paths: Iterable[Path]) -> None:
    for input_directory in filter(Path.is_dir, input_paths):
        validate_not_an_input(output_path, [input_directory])
        if _is_within(input_directory, output_path):
            raise StorageError(
                f"{output_path} contains {input_directory}, an input of this run, and would be replaced. "
                f"{_CHOOSE_ANOTHER_OUTPUT}"
            )
        if _is_within(output_path, input_directory):
            raise StorageError(
                f"{output_path} is inside {input_directory}, an input of this run. {_CHOOSE_ANOTHER_OUTPUT}"
            )


def _describe_kind(kind: str | None) -> str:
    if not kind:
        return "another kind of result"
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def _is_empty_directory(path: Path) -> bool:
    return path.is_dir() and all(entry.name.lower() in FILE_MANAGER_FILES for entry in path.iterdir())


def _is_within(path: Path, directory: Path) -> bool:
    """Return whether the resolved `path` is `directory` or lies under it."""
    return any(_is_same_file(ancestor, directory) for ancestor in (path, *path.parents))


def _is_same_file(left: Path, right: Path) -> bool:
    """Compare file identities, since a file system may ignore letter case or be mounted twice."""
    return left.exists() and right.exists() and left.samefile(right)
