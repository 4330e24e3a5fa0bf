"""A block of rows typed in another unit than the rest of its column."""

from collections import defaultdict
from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np

from frpcurate.config.glossary import list_other_units
from frpcurate.config.units import FAMILIES
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import format_number, round_significant
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.explanations import may_be_real, violates_constant_sum
from frpcurate.curation.profiling.gaps import MIN_CONCLUSIVE_Z_SCORE
from frpcurate.curation.profiling.residuals import Residuals
from frpcurate.curation.profiling.row_indices import split_by_key
from frpcurate.curation.profiling.table_profile import BEYOND_FACTOR, FAR_BEYOND_FACTOR, TableProfile

POWERS_OF_TEN = tuple(10.0**exponent for exponent in (-6, -3, -2, -1, 1, 2, 3, 6))
FACTOR_DIGITS = 6
MM_PER_INCH = FAMILIES["length"]["in"]
PSI_PER_MPA = round_significant(1 / FAMILIES["stress"]["psi"], FACTOR_DIGITS)
# The fallback factors where the dimension is unknown: inches against millimetres, and psi against MPa.
CUSTOMARY_FACTORS = (MM_PER_INCH, 1 / MM_PER_INCH, PSI_PER_MPA, 1 / PSI_PER_MPA)
# They need digits that show the factor: a multiple of this step, or this near an integer once converted.
NOMINAL_INCH_STEP = 0.125
ROUND_TOLERANCE = 5e-4
MAX_ROUND_ERROR = 0.15
# The smallest factor that is tested.
MIN_FACTOR = 4.0
# Real values can differ from the others by less than this factor, so it needs more evidence.
LARGE_FACTOR = 20.0
# No column holds real values this far from all its others, however many studies have them.
CERTAIN_FACTOR = 300.0
# The smallest ratio between two customary units of a fraction: 1 against per mille.
MIN_FRACTION_UNIT_RATIO = 1e-3

# A far residual exceeds this z-score, converted to a factor and clipped to these bounds.
MIN_Z_SCORE = 4.5
MIN_FAR_FACTOR = 3.0
MAX_FAR_FACTOR = 10.0
# A row may join a block with this fraction of a far residual, and this fraction of the block's largest.
MIN_FAR_RESIDUAL_FRACTION = 0.7
MIN_BLOCK_RESIDUAL_FRACTION = 0.6
# The fraction of a block's rows that must each be evidence of a unit error.
MIN_EVIDENCE_FRACTION = 0.5
# A usual value is real if more than this count and this fraction of the studies come near it.
MAX_RARE_STUDY_COUNT = 3
MAX_RARE_STUDY_FRACTION = 0.015
# In a measured column, a block of this fraction of its study is credible even within the others' range.
MIN_STUDY_FRACTION = 0.8

# The converted block's residual is within this many standard deviations, clipped to the two tolerances.
MAX_CONVERTED_Z_SCORE = 3.0
MIN_FIT_TOLERANCE = 0.3
MAX_FIT_TOLERANCE = 1.5
# A fallback factor must fit better by one standard deviation, or by this many logarithm units if less.
MAX_FALLBACK_PENALTY = 0.5
# A single cell shows its factor if the residuals' standard deviation is below this bound, or if the factor
# is that of a known unit and below this size.
MAX_PRECISE_STD = 0.15
MAX_SINGLE_CELL_FACTOR = 50.0

CERTAIN_CONFIDENCE = 0.95
WARNING_CONFIDENCE = 0.75
NOTE_CONFIDENCE = 0.3
# The significant digits of a suggestion after an inexact conversion, and after a shift of the decimal point.
CONVERTED_DIGITS = 4
SHIFTED_DIGITS = 10


class UnitFactor(NamedTuple):
    """A candidate conversion: the typed number over the true one, and the unit that explains it, if known."""

    ratio: float
    unit: str = ""

    @property
    def magnitude(self) -> float:
        """The ratio or its inverse, whichever is above 1."""
        return max(self.ratio, 1 / self.ratio)


class UnitErrorCheck(Check):
    """Report the rows of a study that differ from their predictions by a conversion factor."""

    kind = "unit-slip"
    title = "Rows in another unit"
    method = (
        "Each column is predicted from the others. Rows that are off by a conversion factor, far more than "
        "the column otherwise varies, and that fit once converted, are taken to be in another unit."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column, residuals in profile.factor_residuals.items():
            blocks_by_factor: defaultdict[UnitFactor, list[IndexArray]] = defaultdict(list)
            for rows in _find_outlier_blocks(profile, column):
                factor = _find_best_factor(column, residuals, rows)
                if factor and _is_credible(profile, column, rows, factor):
                    blocks_by_factor[factor].append(rows)
            for factor, blocks in blocks_by_factor.items():
                if max(map(len, blocks)) == 1 and not _is_evident_in_one_cell(factor, residuals):
                    continue
                rows = np.sort(np.concatenate(blocks))
                is_conclusive = _is_conclusive(profile, column, rows, factor)
                yield self._create_group(column, rows, factor, is_conclusive=is_conclusive)

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return profile.has_residual

    def _create_group(
        self, column: ColumnProfile, rows: IndexArray, factor: UnitFactor, *, is_conclusive: bool
    ) -> FindingGroup:
        magnitude = format_number(round_significant(factor.magnitude, CONVERTED_DIGITS))
        error = f"about {magnitude} times {'larger' if factor.ratio > 1 else 'smaller'} than expected"
        unit = f"in {factor.unit}, not {column.likely_unit}" if factor.unit else "in another unit"
        claim = f"seems to be {unit}" if is_conclusive else f"may be {unit}"
        values = column.values[rows]
        messages = [f"{column.header} is {format_number(value)}, {error}: it {claim}." for value in values]
        if not is_conclusive:
            confidence = NOTE_CONFIDENCE
        elif factor.magnitude > CERTAIN_FACTOR:
            confidence = CERTAIN_CONFIDENCE
        else:
            confidence = WARNING_CONFIDENCE
        digits = SHIFTED_DIGITS if factor.ratio in POWERS_OF_TEN else CONVERTED_DIGITS
        return create_finding_group(
            self.kind,
            column.name,
            rows,
            f"{column.header} {claim}: it is {error}",
            confidence=confidence,
            severity="warning" if is_conclusive else "note",
            messages=messages,
            suggestions=[round_significant(value / factor.ratio, digits) for value in values],
        )


def _find_outlier_blocks(profile: TableProfile, column: ColumnProfile) -> Iterator[IndexArray]:
    """Yield the rows of each study in which `column` is far above, or far below, its prediction."""
    residuals = profile.residuals[column]
    significant_residual = MIN_Z_SCORE * residuals.table_std
    far_residual = min(max(significant_residual, log(MIN_FAR_FACTOR)), log(MAX_FAR_FACTOR))
    max_rare_count = max(MAX_RARE_STUDY_COUNT, MAX_RARE_STUDY_FRACTION * len(profile.studies.sizes))
    for sign in (1, -1):
        rows: IndexArray = np.flatnonzero(
            sign * residuals.in_table > MIN_FAR_RESIDUAL_FRACTION * far_residual
        )
        magnitudes: FloatArray = sign * residuals.in_table[rows]
        if not (magnitudes > far_residual).any():
            continue
        studies: IndexArray = profile.studies.indices[rows]
        is_evidence: BoolArray = magnitudes > log(CERTAIN_FACTOR)
        if len(np.unique(studies[~is_evidence])) <= max_rare_count:
            is_evidence = magnitudes > max(far_residual, min(significant_residual, log(CERTAIN_FACTOR) / 2))
        if column.usual_range:
            is_evidence |= (magnitudes > far_residual) & ~column.is_usual(
                column.values[rows], FAR_BEYOND_FACTOR
            )

        candidates = np.flatnonzero(np.isin(studies, studies[is_evidence]))
        for indices in split_by_key(candidates, studies[candidates]):
            block = indices[magnitudes[indices] > MIN_BLOCK_RESIDUAL_FRACTION * magnitudes[indices].max()]
            if is_evidence[block].mean() >= MIN_EVIDENCE_FRACTION:
                yield rows[block]


def _find_best_factor(column: ColumnProfile, residuals: Residuals, rows: IndexArray) -> UnitFactor | None:
    """Return the conversion factor that best explains the `residuals` of `rows`, if one fits."""
    median_residual = compute_median(residuals.in_table[rows])
    preferred_factors, fallback_factors = _list_factors(column, rows)

    def compute_cost(factor: UnitFactor) -> float:
        penalty = min(residuals.table_std, MAX_FALLBACK_PENALTY) if factor in fallback_factors else 0.0
        return abs(median_residual - log(factor.ratio)) + penalty

    factors = [factor for factor in preferred_factors + fallback_factors if factor.magnitude >= MIN_FACTOR]
    best_factor = min(factors, key=compute_cost)
    tolerance = min(max(MAX_CONVERTED_Z_SCORE * residuals.table_std, MIN_FIT_TOLERANCE), MAX_FIT_TOLERANCE)
    return best_factor if abs(median_residual - log(best_factor.ratio)) <= tolerance else None


def _list_factors(column: ColumnProfile, rows: IndexArray) -> tuple[list[UnitFactor], list[UnitFactor]]:
    """List the preferred and the fallback factors that fit the dimension of `column` in `rows`."""
    powers_of_ten = [UnitFactor(ratio) for ratio in POWERS_OF_TEN]
    unit_factors = [
        UnitFactor(round_significant(ratio, FACTOR_DIGITS), name)
        for name, ratio in list_other_units(column.likely_unit or "").items()
    ]
    if unit_factors:
        return unit_factors, powers_of_ten
    if column.dimension is not None:
        return powers_of_ten, []
    values = column.values[rows]
    return powers_of_ten, [UnitFactor(ratio) for ratio in CUSTOMARY_FACTORS if _shows_factor(values, ratio)]


def _shows_factor(values: FloatArray, ratio: float) -> bool:
    """Return whether `values` are round numbers, as they are typed or once divided by `ratio`."""
    converted_values = values / ratio
    tolerance = np.minimum(ROUND_TOLERANCE * converted_values, MAX_ROUND_ERROR)
    is_converted_round = np.abs(converted_values - np.rint(converted_values)) <= tolerance
    is_nominal_size = (values % NOMINAL_INCH_STEP == 0) & (ratio < 1)
    return bool((is_converted_round | is_nominal_size).all())


def _is_credible(profile: TableProfile, column: ColumnProfile, rows: IndexArray, factor: UnitFactor) -> bool:
    """Return whether `factor` explains `rows` better than their being real but rare values does."""
    values = column.values[rows]
    if violates_constant_sum(profile, column, rows, values / factor.ratio):
        return False
    if column.usual_range and not column.is_usual(values, FAR_BEYOND_FACTOR).any():
        return factor.magnitude > CERTAIN_FACTOR or bool(column.is_usual(values / factor.ratio).all())
    # A correction that leaves the column's range shows that the prediction is wrong, and not the value.
    if not column.is_within_sample(compute_median(values) / factor.ratio):
        return False
    residuals = profile.residuals[column]
    if not residuals.table_tails.is_separated(compute_median(residuals.in_table[rows])):
        return False
    if factor.magnitude > CERTAIN_FACTOR:
        return True
    if profile.has_rare_category[rows].all() or profile.is_naturally_small(column, rows):
        return False
    if profile.has_largest_residual(column, rows, within_study=False).mean() < MIN_EVIDENCE_FRACTION:
        return False
    # A quantity that may be zero may also be small.
    if 1 / LARGE_FACTOR < factor.ratio < 1 and (column.sample == 0).any():
        return False
    beyond_factor = FAR_BEYOND_FACTOR if factor.magnitude < LARGE_FACTOR else BEYOND_FACTOR
    is_beyond = profile.is_beyond_other_studies(column, rows, beyond_factor)
    if column.is_measured:
        study_size = len(profile.studies.get_same_study_rows(rows[0])) + 1
        return is_beyond or (len(rows) > 1 and len(rows) >= MIN_STUDY_FRACTION * study_size)
    return is_beyond and not column.is_usual(values).all()


def _is_conclusive(
    profile: TableProfile, column: ColumnProfile, rows: IndexArray, factor: UnitFactor
) -> bool:
    """Return whether `rows` cannot be real values of another material or test, so that they get a warning."""
    if column.usual_range and not column.is_usual(column.values[rows], BEYOND_FACTOR).any():
        return True
    if factor.magnitude < LARGE_FACTOR and not (factor.unit or column.usual_range):
        return False
    if may_be_real(profile, column, rows, factor.ratio):
        return False
    residuals = profile.residuals[column]
    if (
        factor.magnitude > CERTAIN_FACTOR
        and log(factor.magnitude) > MIN_CONCLUSIVE_Z_SCORE * residuals.table_std
    ):
        return True
    # A dopant or an impurity can be a millionth of the usual fraction.
    if column.is_fraction and factor.ratio < MIN_FRACTION_UNIT_RATIO:
        return False
    return residuals.is_discordant(rows)


def _is_evident_in_one_cell(factor: UnitFactor, residuals: Residuals) -> bool:
    """Return whether one cell that is off by `factor` is a unit error, and no misplaced decimal point."""
    if factor.magnitude > CERTAIN_FACTOR:
        return True
    if factor.magnitude <= LARGE_FACTOR or factor.ratio in POWERS_OF_TEN:
        return False
    is_known_unit = bool(factor.unit) and factor.magnitude < MAX_SINGLE_CELL_FACTOR
    return residuals.table_std < MAX_PRECISE_STD or is_known_unit
