"""The `id` of a finding, which depends on its content and not on its position."""

import hashlib
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from frpcurate.core.arrays import IndexArray

ID_DIGEST_BYTES = 6
# The prefix keeps a spreadsheet program from reading an id such as 1234e56789 as a number.
ID_PREFIX = "f"
# Quoted text, which is kept, or else a number, a cell address or a range, which edits may change.
_POSITION = re.compile(r"('[^']*')|\b[A-Z]{0,3}\d[\d,]*\b")


def hash_values(values: Iterable[object]) -> int:
    """Return a hash of the text of `values` that is the same in every run."""
    content = "\0".join(map(str, values)).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(content, digest_size=ID_DIGEST_BYTES).digest())


def format_ids(hashes: IndexArray) -> pd.Series:
    """Format each of `hashes`, or sums of them, as an id."""
    digests = hashes.astype(">u8").reshape(-1, 1).view(np.uint8)[:, -ID_DIGEST_BYTES:]
    digits = np.frombuffer(digests.tobytes().hex().encode(), f"S{2 * ID_DIGEST_BYTES}")
    return ID_PREFIX + pd.Series(pa.array(digits).cast(pa.string()), dtype="str")


def compute_finding_id(kind: str, column: str | None, identity: str) -> str:
    """Return the id of the finding of `kind` in `column` that the text `identity` describes."""
    return f"{ID_PREFIX}{hash_values([kind, column or '', identity]):0{2 * ID_DIGEST_BYTES}x}"


def compute_rowless_finding_id(kind: str, column: str | None, summary: str) -> str:
    """Return the id of a finding that has no row, from its `summary` without numbers and addresses."""
    return compute_finding_id(kind, column, _POSITION.sub(r"\1", summary))
