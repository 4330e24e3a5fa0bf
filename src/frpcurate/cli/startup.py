"""Import of the libraries whose own imports would slow the start of an audit."""

import sys
from importlib import import_module

# great-tables imports much that an audit never uses, such as a Markdown parser and `http.server`. Both
# packages work with lazy imports, unlike pandas and Pandera, whose modules register types on import.
_LAZY_PACKAGES = ("great_tables", "http")
_PRELOADED_MODULES = ("great_tables.gt",)


def preload_libraries() -> None:
    """Import `_PRELOADED_MODULES` with every import statement in `_LAZY_PACKAGES` treated as lazy.

    The import mode is global, so only the command line may call this, before it starts any thread.
    """
    previous_mode = sys.get_lazy_imports()
    previous_filter = sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(_is_lazy_importer)
    sys.set_lazy_imports("all")
    try:
        for name in _PRELOADED_MODULES:
            import_module(name)
    finally:
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)


def _is_lazy_importer(importer: str | None, imported: str, names: tuple[str, ...] | None) -> bool:
    return (importer or "").partition(".")[0] in _LAZY_PACKAGES
