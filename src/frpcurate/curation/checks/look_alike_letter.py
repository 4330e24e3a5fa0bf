"""Homoglyphs: characters that look like others, so that two names which read the same do not match."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray
from frpcurate.curation.checks.check import Check, create_finding_group, find_matching_rows, quote_difference
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.study_index import StudyIndex
from frpcurate.curation.profiling.table_profile import TableProfile

_CYRILLIC = (
    "\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0425\u0406"
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456"
)
_CYRILLIC_AS_LATIN = "ABEKMHOPCTXIaeopcyxi"
_GREEK = "\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7\u03bf"
_GREEK_AS_LATIN = "ABEZHIKMNOPTYXo"
_ALPHANUMERIC = string.digits + string.ascii_letters
_FULL_WIDTH_OFFSET = 0xFEE0
_FULL_WIDTH = "".join(chr(ord(character) + _FULL_WIDTH_OFFSET) for character in _ALPHANUMERIC)
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"
_HOMOGLYPHS = _CYRILLIC + _GREEK + _FULL_WIDTH + _INVISIBLE
_TO_LATIN = str.maketrans(
    _CYRILLIC + _GREEK + _FULL_WIDTH, _CYRILLIC_AS_LATIN + _GREEK_AS_LATIN + _ALPHANUMERIC, _INVISIBLE
)
_CYRILLIC_OR_CJK = re.compile(r"[\u0400-\u04ff\u3040-\ud7ff]")
_GREEK_OR_CYRILLIC = re.compile(r"[\u0370-\u04ff]")
_LATIN_PATTERN = "[A-Za-z]"
# A column is in Latin script if this fraction of its cells have a Latin letter.
MIN_LATIN_FRACTION = 0.5

# A letter next to a digit, where the study's other labels may have a digit: B1O among B08, B09, B11.
_DIGIT_BY_LETTER = {"O": "0", "l": "1", "I": "1"}
_LETTER_BESIDE_DIGIT_PATTERN = r"\d[OlI](?:$|[\d\W])|[OlI]\d"
# The fewest labels of the study that must have the form of the corrected label.
MIN_SIMILAR_LABELS = 3
# A study with more such labels than this means its letters.
MAX_SUSPECT_LABELS_PER_STUDY = 2

SCRIPT_CONFIDENCE = 0.9
DIGIT_CONFIDENCE = 0.6


class HomoglyphCheck(Check):
    """Report the text that has a character of another script, or a letter for a digit."""

    kind = "look-alike-letter"
    title = "A look-alike character"
    method = (
        "Latin text holds a Cyrillic, Greek, full-width or invisible character, or a label has the letter O, "
        "l or I where the other labels of its study have a digit."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        table = profile.table
        for name in table.origins:
            if table.is_number(name):
                continue
            texts = profile.get_raw_text(name)
            if corrections := _correct_scripts(texts):
                group = self._create_group(profile, name, texts, corrections, SCRIPT_CONFIDENCE)
                # Rows are matched by their names and categories, but not by a description.
                is_matched = name in ("study", "specimen") or texts.isin(corrections.values()).any()
                yield group if is_matched else replace(group, severity="note")
        labels = table.frame["specimen"].astype("str")
        if corrections := _correct_digits(profile.studies, labels):
            yield self._create_group(profile, "specimen", labels, corrections, DIGIT_CONFIDENCE)

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return np.ones(profile.row_count, dtype=bool)

    def _create_group(
        self,
        profile: TableProfile,
        name: str,
        texts: pd.Series,
        corrections: Mapping[int, str],
        confidence: float,
    ) -> FindingGroup:
        """Create a finding in column `name` for each row of `corrections`."""
        rows = np.array(list(corrections), dtype=np.intp)
        suggestions = list(corrections.values())
        messages = [
            _describe_correction(text, suggestion)
            for text, suggestion in zip(texts.iloc[rows], suggestions, strict=True)
        ]
        header = profile.table.origins[name].header or name
        summary = f"{header} has characters that only look like the usual ones"
        return create_finding_group(
            self.kind, name, rows, summary, confidence=confidence, messages=messages, suggestions=suggestions
        )


def _correct_scripts(texts: pd.Series) -> dict[int, str]:
    """Return the Latin form of the `texts` with homoglyphs, by row, unless they are in another script."""
    rows = np.flatnonzero(texts.notna() & ~texts.str.isascii())
    if len(rows):
        rows = rows[find_matching_rows(texts.iloc[rows], f"[{_HOMOGLYPHS}]")]
    if not len(rows):
        return {}
    is_latin_column = len(find_matching_rows(texts, _LATIN_PATTERN)) >= MIN_LATIN_FRACTION * texts.count()
    corrections = {}
    for row, text in zip(rows.tolist(), texts.iloc[rows], strict=True):
        corrected = text.translate(_TO_LATIN)
        # One remaining Greek letter is a symbol, such as the bar diameter's phi.
        is_other_script = _CYRILLIC_OR_CJK.search(corrected) or len(_GREEK_OR_CYRILLIC.findall(corrected)) > 1
        if corrected and not is_other_script and (is_latin_column or re.search(_LATIN_PATTERN, text)):
            corrections[row] = corrected
    return corrections


def _correct_digits(studies: StudyIndex, labels: pd.Series) -> dict[int, str]:
    """Return the corrected form of each of `labels` that has a letter where its study has a digit, by row."""
    rows = find_matching_rows(labels, _LETTER_BESIDE_DIGIT_PATTERN)
    if not len(rows):
        return {}
    suspect_counts = np.bincount(studies.indices[rows])
    rows = rows[suspect_counts[studies.indices[rows]] <= MAX_SUSPECT_LABELS_PER_STUDY]
    texts = labels.fillna("").to_numpy(dtype=object)
    corrections = {}
    for row in rows.tolist():
        label = texts[row]
        template_counts = Counter(map(_get_label_template, texts[studies.get_same_study_rows(row)]))
        if template_counts[_get_label_template(label)]:
            continue
        for index, character in enumerate(label):
            if digit := _DIGIT_BY_LETTER.get(character):
                corrected = label[:index] + digit + label[index + 1 :]
                if template_counts[_get_label_template(corrected)] >= MIN_SIMILAR_LABELS:
                    corrections[row] = corrected
    return corrections


def _get_label_template(label: str) -> str:
    """Return `label` with each number replaced by 1, apart from a leading zero."""
    return re.sub(r"[1-9]\d*|(?<=0)\d+", "1", label)


def _describe_correction(text: str, corrected: str) -> str:
    """Return the message that names the wrong character of `text`."""
    if homoglyph := next((character for character in text if character in _HOMOGLYPHS), None):
        problem = f"the character {unicodedata.name(homoglyph).lower()}"
    else:
        problem = "a letter where its study has a digit"
    return f"{quote_difference(text, corrected)} has {problem}, so a search for it as it reads will fail."
