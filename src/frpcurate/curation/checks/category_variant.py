"""One category under several spellings."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from rapidfuzz.distance import OSA, Prefix
from rapidfuzz.process import cdist

from frpcurate.core.arrays import BoolArray
from frpcurate.core.typos import Typo, classify_typo
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup, Severity
from frpcurate.curation.profiling import header_words
from frpcurate.curation.profiling.table_profile import TableProfile

# A text column holds categories if it has at most this many distinct texts, in all and for each cell.
MAX_CATEGORY_COUNT = 300
MAX_DISTINCT_FRACTION = 0.34
MAX_CATEGORY_LENGTH = 40
# In a word with fewer letters, case may carry meaning, as in `CO` and `Co`.
MIN_CASELESS_LENGTH = 3
# A misspelling is in a word of this many letters, and has at most this fraction of the usual form's cells.
MIN_MISSPELLED_LENGTH = 7
MAX_MISSPELLED_FRACTION = 0.25
# A column holds each study's own labels if this fraction of its texts are short codes of a single study.
MIN_LOCAL_FRACTION = 0.6
CONFIDENCE = {"warning": 0.8, "note": 0.3}

_CODE_PATTERN = r"[A-Za-z]{1,3}[\s_-]?\d[\w.-]{0,8}"
_WORD = re.compile(r"[^\W\d_]+")
# A separator between two digits, or a sign at either end, is part of the category: `1-2`, `A-`.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])|(?<=[^\W\d_])\.$")
_SPACE_BESIDE_PUNCTUATION = re.compile(r"\s+(?=\W)|(?<=\W)\s+")


class CategoryVariantCheck(Check):
    """Report the less common spelling of a category."""

    kind = "category-variant"
    title = "One category under several spellings"
    method = (
        "Two texts in a column of categories differ only in case, spacing or hyphens, or a rare one has a "
        "letter of a long word added, dropped or transposed. A filter or a model treats them as two."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        table = profile.table
        for name in table.columns:
            if table.is_number(name):
                continue
            texts = table.frame[name]
            counts = texts.value_counts()
            if len(counts) > min(MAX_CATEGORY_COUNT, MAX_DISTINCT_FRACTION * counts.sum()):
                continue
            header = " ".join((table.origins[name].header or name).split())
            corrections = _find_variants({str(text): count for text, count in counts.items()})
            if corrections and _holds_local_labels(profile, header, texts):
                corrections = _select_within_studies(profile, texts, corrections)
            ambiguous = {
                text: usual for text, usual in corrections.items() if _may_be_other_word(text, usual)
            }
            conclusive = {text: usual for text, usual in corrections.items() if text not in ambiguous}
            if conclusive:
                yield self._create_group(name, header, texts, conclusive, "warning")
            if ambiguous:
                yield self._create_group(name, header, texts, ambiguous, "note")

    def _create_group(
        self, name: str, header: str, texts: pd.Series, corrections: Mapping[str, str], severity: Severity
    ) -> FindingGroup:
        """Create a finding for each of `texts`, the column `name`, that is a key of `corrections`."""
        counts = texts.value_counts().to_dict()
        rows = np.flatnonzero(texts.isin(corrections))
        variants = texts.iloc[rows].tolist()
        verb = "spells" if severity == "warning" else "may spell"
        return create_finding_group(
            self.kind,
            name,
            rows,
            f"{header} {verb} a category in more than one way, such as {variants[0]!r} and "
            f"{corrections[variants[0]]!r}",
            confidence=CONFIDENCE[severity],
            severity=severity,
            messages=[
                f"{header} is {text!r} here, and {corrections[text]!r} in {counts[corrections[text]]:,} "
                "of the other rows."
                for text in variants
            ],
            suggestions=[corrections[text] for text in variants],
        )

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return np.ones(profile.row_count, dtype=bool)


def _holds_local_labels(profile: TableProfile, header: str, texts: pd.Series) -> bool:
    """Return whether each study chooses its own `texts`, so that `M40` and another's `M-40` are unrelated."""
    if header_words.LABEL.search(header_words.split_words(header)):
        return True
    study_counts = pd.Series(profile.studies.indices, index=texts.index).groupby(texts).nunique()
    is_local_code = (study_counts == 1) & study_counts.index.astype("str").str.fullmatch(_CODE_PATTERN)
    return bool(is_local_code.mean() >= MIN_LOCAL_FRACTION)


def _select_within_studies(
    profile: TableProfile, texts: pd.Series, corrections: Mapping[str, str]
) -> dict[str, str]:
    """Return the `corrections` whose variant occurs only in studies that have the usual spelling too."""
    studies = profile.studies.indices
    return {
        variant: usual_text
        for variant, usual_text in corrections.items()
        if np.isin(studies[texts == variant], studies[texts == usual_text]).all()
    }


def _find_variants(counts: Mapping[str, int]) -> dict[str, str]:
    """Return the usual spelling of each variant among `counts`, which has the most frequent text first."""
    corrections = {}
    text_by_key: dict[str, str] = {}
    for text in counts:
        if len(text) <= MAX_CATEGORY_LENGTH:
            usual_text = text_by_key.setdefault(_normalize_category(text), text)
            if usual_text != text:
                corrections[text] = usual_text
    keys = list(text_by_key)
    texts = list(text_by_key.values())
    distances = cdist(keys, keys, scorer=OSA.distance, score_cutoff=1)
    for rare_index, usual_index in np.argwhere(np.tril(distances == 1)).tolist():
        rare_text = texts[rare_index]
        usual_text = texts[usual_index]
        is_rare = counts[rare_text] <= MAX_MISSPELLED_FRACTION * counts[usual_text]
        if is_rare and _is_misspelling(rare_text, usual_text):
            corrections.setdefault(rare_text, usual_text)
    return corrections


def _normalize_category(text: str) -> str:
    """Return `text` without the differences of case and separators that carry no meaning."""

    def fold_case(word: re.Match[str]) -> str:
        # Mixed case is a formula or a unit, such as `SiC` or `mPa`.
        is_plain = word[0].islower() or word[0].isupper() or word[0].istitle()
        return word[0].casefold() if is_plain and has_long_word else word[0]

    text = unicodedata.normalize("NFKC", text).strip()
    has_long_word = any(len(word) >= MIN_CASELESS_LENGTH for word in _WORD.findall(text))
    has_long_word |= text.casefold() == "no"
    return _SPACE_BESIDE_PUNCTUATION.sub("", _SEPARATOR.sub("", _WORD.sub(fold_case, text)))


def _may_be_other_word(text: str, usual_text: str) -> bool:
    """Return whether the two texts differ by an inner letter that is not doubled: diethyl, dimethyl."""
    shorter, longer = sorted((_normalize_category(text), _normalize_category(usual_text)), key=len)
    if len(shorter) == len(longer) or longer.startswith(shorter):
        return False
    index = Prefix.similarity(shorter, longer)
    return longer[index] != longer[index - 1]


def _is_misspelling(rare_text: str, usual_text: str) -> bool:
    """Return whether one long word of `rare_text` has a letter added, dropped or transposed.

    A changed or a first letter often makes another word: chlorite and chloride, methanol and ethanol.
    """
    rare_words = _WORD.findall(rare_text.casefold())
    usual_words = _WORD.findall(usual_text.casefold())
    if len(rare_words) != len(usual_words):
        return False
    return any(
        len(usual_word) >= MIN_MISSPELLED_LENGTH
        and rare_word[:2] == usual_word[:2]
        and classify_typo(rare_word, usual_word) in (Typo.INSERTION_OR_DELETION, Typo.TRANSPOSITION)
        for rare_word, usual_word in zip(rare_words, usual_words, strict=True)
    )
