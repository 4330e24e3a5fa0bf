"""Progress of work that has no step count."""

import io
import sys
import threading

from frpcurate.core import progress


def test_running_stage_is_logged_to_standard_error(monkeypatch):
    has_output = threading.Event()

    class SignalingStream(io.StringIO):
        def flush(self):
            has_output.set()

    monkeypatch.setattr(sys, "stderr", SignalingStream())
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0.001)
    with progress.report_stage("Reading the source"):
        assert has_output.wait(timeout=30)
    assert sys.stderr.getvalue().startswith("Reading the source: ")
