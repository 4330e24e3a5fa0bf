"""JSON records that carry a format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from frpcurate.core.errors import StorageError


def write_record(path: Path, record: Mapping[str, Any], format_version: int) -> None:
    """Write `record` to `path` as JSON, with `format_version` under the key `format`."""
    text = json.dumps({"format": format_version, **record}, indent=2, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


def read_record(path: Path, max_format_version: int) -> dict[str, Any]:
    """Read the record at `path`, whose `format` must be at most `max_format_version`."""
    try:
        record: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        is_unsupported = record["format"] > max_format_version
    except OSError as error:
        raise StorageError(f"{path} cannot be read ({error.strerror}). Copy the whole directory.") from None
    except ValueError, KeyError, TypeError, RecursionError:
        raise StorageError(f"{path} is damaged. Write the directory again.") from None
    if is_unsupported:
        raise StorageError(
            f"{path} has format {record['format']}, from a later frpcurate. Upgrade frpcurate."
        )
    return record
