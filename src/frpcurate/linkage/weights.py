"""Define the weights with which linkage calls the match score in `score.py`.

Every weight is in natural log odds, and a positive weight favors a match.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class LinkageWeights:
    """The weights for a row of one table and a row of another.

    A pair's neighbor support runs from 0 to 1, as more neighbors of its two rows are paired.
    """

    prior_vs_neighbor: float
    """The prior odds that the rows match rather than being two specimens of one series."""
    series_overlap: float
    """The factor on the estimated log odds that a row of a shared series is shared, added to the above."""
    support_vs_neighbor: float
    """Added to `prior_vs_neighbor` at full neighbor support."""
    support_vs_random_pair: float
    """Added to the prior odds against a random pair at full neighbor support."""
    duplicate: float
    """Added to the score if the partner is already assigned, so that the row would be a duplicate."""
    duplicate_in_other_study: float
    """Also added if the assigned row has another citation, which is how most duplicates arise."""
    duplicate_with_different_result: float
    """Also added if the results differ."""
    duplicate_relabeled_in_study: float
    """Also added if the assigned row is in the duplicate's own study, under another label."""


LINKAGE_WEIGHTS = LinkageWeights(
    prior_vs_neighbor=-3.1,
    series_overlap=1.0,
    support_vs_neighbor=2.5,
    support_vs_random_pair=3.0,
    duplicate=-2.5,
    duplicate_in_other_study=2.0,
    duplicate_with_different_result=-3.0,
    duplicate_relabeled_in_study=-4.0,
)
