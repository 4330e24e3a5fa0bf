"""The memory of the checks on a wide SYNTHETIC table."""

import tracemalloc

import numpy as np
import pandas as pd

from frpcurate.config.schema import Schema
from frpcurate.curation.profiling.table_profile import TableProfile
from frpcurate.curation.table import Table

MAX_PEAK_BYTES = 80_000_000


def test_identity_search_in_300_columns_needs_little_memory():
    values = np.random.default_rng(0).lognormal(3, 0.4, (64, 300)).round(2)
    frame = pd.DataFrame(values).add_prefix("x").assign(study="Doe 2026", specimen=None)
    frame["x290"] = frame.x200 * frame.x250
    profile = TableProfile(Table.from_frame(frame, Schema.model_validate({"name": "wide", "columns": {}})))
    tracemalloc.start()
    try:
        identities = profile.identities
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [identity.output.name for identity in identities] == ["x290"]
    assert peak_bytes < MAX_PEAK_BYTES
