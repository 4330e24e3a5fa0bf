"""Fixtures that audit a small table against generated PDF files."""

import platformdirs
import pytest

import frpcurate as fc


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    """Redirect the cache of extracted pages to a temporary directory."""
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def audit_with_papers(tmp_path):
    """Return a function that writes PDF contents by file name, and audits a table against them."""

    def run_audit(table, contents_by_name, **options):
        directory = tmp_path / "papers"
        directory.mkdir(exist_ok=True)
        for name, content in contents_by_name.items():
            (directory / name).write_bytes(content)
        table.to_csv(tmp_path / "database.csv", index=False)
        options = options or {"study": "study", "specimen": "specimen"}
        return fc.audit(tmp_path / "database.csv", papers=directory, **options)

    return run_audit
