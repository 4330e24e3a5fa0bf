"""Define the fixture that starts a review session."""

import pandas as pd
import pytest

from frpcurate.api.review.session import ReviewSession
from tests.reviewed_beams import save_workbook


@pytest.fixture
def start_session(tmp_path, monkeypatch):
    """Return a function that starts the review of a table or a file, and runs its checks."""
    monkeypatch.chdir(tmp_path)

    def start(source, **options):
        if isinstance(source, pd.DataFrame):
            source = save_workbook(source, tmp_path / "beams.xlsx")
        session = ReviewSession(source, **options)
        session.checker.run_checks()
        return session

    return start
