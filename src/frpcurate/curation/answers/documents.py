"""The edited text of a configuration file, checked before it is written."""

from pydantic import BaseModel

from frpcurate.config.documents import MAX_FILE_BYTES, Document, parse_document
from frpcurate.core.errors import ConfigError


def edit_document[T: BaseModel](document: Document[T], text: str, value: T | None = None) -> Document[T]:
    """Return `document` with `text`, in its own line endings. `text` is parsed unless `value` is given."""
    if len(text.encode()) > MAX_FILE_BYTES:
        raise ConfigError(
            f"{document.name} would pass the size limit of a YAML file, so nothing was written. Settle a "
            "cause of thousands of cells with one `reconcile` rule."
        )
    text = text.replace("\r\n", "\n")
    if "\r\n" in document.text:
        text = text.replace("\n", "\r\n")
    value = value or parse_document(text, type(document.value), document.name).raise_for_errors().value
    return Document(value, text, document.name, document.path)
