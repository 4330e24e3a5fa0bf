"""Schemas, rule files and example data, located by path or by the name of a bundled file."""

from functools import cache
from os import PathLike
from pathlib import Path

from frpcurate.config.documents import Document, read_document
from frpcurate.config.rules import Rules
from frpcurate.config.schema import Schema
from frpcurate.core.errors import ConfigError, FrpcurateError, suggest_choices

type PathOrName = str | PathLike[str]

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# The wheel has the bundled directories inside the package; a checkout has them at its root.
_WHEEL_BUNDLE = _PACKAGE_DIRECTORY / "bundled"
BUNDLED_DIRECTORY = _WHEEL_BUNDLE if _WHEEL_BUNDLE.is_dir() else _PACKAGE_DIRECTORY.parents[1]
_NON_SCHEMA_NAMES = frozenset({"glossary"})


def list_bundled_files(directory_name: str, pattern: str = "*.yaml") -> dict[str, Path]:
    """Return the bundled files of `schemas`, `rules` or `data` that match `pattern`, by stem."""
    paths = sorted((BUNDLED_DIRECTORY / directory_name).glob(pattern))
    return {path.stem: path for path in paths if path.stem not in _NON_SCHEMA_NAMES}


def find_config_file(name: PathOrName, directory_name: str, base_directory: Path = Path()) -> Path:
    """Return the file `name` relative to a base directory, or else the bundled file of that name."""
    bundled_paths = list_bundled_files(directory_name)
    if (base_directory / name).is_file():
        return base_directory / name
    if str(name) in bundled_paths:
        return bundled_paths[str(name)]
    suggestion = suggest_choices(name, bundled_paths, len(bundled_paths))
    raise ConfigError(
        f"{str(name)!r} is neither a file nor one of the bundled {Path(directory_name).name}. {suggestion}"
    )


def read_schema(name: PathOrName, base_directory: Path = Path()) -> Document[Schema]:
    """Read and validate the schema file or bundled schema `name`."""
    path = find_config_file(name, "schemas", base_directory)
    if path.parent == BUNDLED_DIRECTORY / "schemas":
        return _read_bundled_schema(path)
    return validate_schema(read_document(path, Schema))


def validate_schema(schema: Document[Schema]) -> Document[Schema]:
    """Return `schema`, or raise a `ConfigError` if its parts contradict each other."""
    return schema.raise_for_errors(schema.value.find_errors())


@cache
def _read_bundled_schema(path: Path) -> Document[Schema]:
    # The tests validate the expressions of bundled schemas, which saves that time in every run.
    return read_document(path, Schema).raise_for_errors()


def load_schema(name: PathOrName) -> Schema:
    """Load a schema.

    Parameters
    ----------
    name : str or path-like
        The path of a schema file, or the name of a bundled schema, such as ``"frp-shear"``.

    Returns
    -------
    Schema
        The validated schema. Its ``to_pandera()`` method gives the equivalent Pandera schema.

    Raises
    ------
    ConfigError
        If there is no such schema, or it is invalid.

    Examples
    --------
    >>> import frpcurate as fc
    >>> fc.load_schema("frp-shear").target
    'Vf'
    """
    return read_schema(name).value


def read_rules(name: PathOrName) -> Document[Rules]:
    """Read the rule file or bundled rules `name`. Errors are raised later, with those against the source."""
    return read_document(find_config_file(name, "rules"), Rules)


def example(name: str) -> Path:
    """Return the path of a bundled synthetic database.

    Parameters
    ----------
    name : {"shear-a", "shear-b", "bond"}
        The database. Its bundled rule file has the same name.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> import frpcurate as fc
    >>> fc.example("shear-a").name
    'shear-a.xlsx'
    """
    paths = list_bundled_files("data", "*.xlsx") | list_bundled_files("data", "*.csv")
    if name not in paths:
        raise FrpcurateError(f"There is no example named {name!r}. {suggest_choices(name, paths)}")
    return paths[name]
