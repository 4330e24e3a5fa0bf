"""Atomic replacement of configuration files that the user also edits."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from frpcurate.core.errors import StorageError
from frpcurate.core.text import decode_config_text
from frpcurate.storage.directories import lock_directory
from frpcurate.storage.staging import create_staging_path


def replace_config_files(texts: Mapping[Path, tuple[str, str]]) -> None:
    """Replace the old text of each file in `texts` with its new text, keeping its mode and line endings.

    Nothing is replaced unless every new text could be written, and every file still has its old text.
    """
    changed_texts = {path.resolve(): (old, new) for path, (old, new) in texts.items() if old != new}
    with ExitStack() as stack:
        for directory in sorted({path.parent for path in changed_texts}):
            stack.enter_context(lock_directory(directory))
        staging_paths = {}
        for path, (old_text, new_text) in changed_texts.items():
            staging_path = stack.enter_context(create_staging_path(path))
            line_ending = "\r\n" if "\r\n" in old_text else "\n"
            with staging_path.open("w", encoding="utf-8", newline=line_ending) as file:
                file.write(new_text.replace("\r\n", "\n"))
                file.flush()
                # Otherwise a power failure after the rename may leave an empty file.
                os.fsync(file.fileno())
            if path.exists():
                if decode_config_text(path.read_bytes()) != old_text:
                    raise StorageError(f"{path} changed while it was being edited. Run the command again.")
                shutil.copymode(path, staging_path)
            staging_paths[path] = staging_path
        for path, staging_path in staging_paths.items():
            staging_path.replace(path)
