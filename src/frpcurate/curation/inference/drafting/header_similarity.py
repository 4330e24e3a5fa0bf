"""The similarity of a header to the name and aliases of a schema column."""

from frpcurate.config.header_symbols import Derivation, list_header_symbols, normalize_symbol
from frpcurate.config.schema import Column

EXACT_SIMILARITY = 1.0
CASE_INSENSITIVE_SIMILARITY = 0.8
_DERIVATION_WEIGHTS = {Derivation.WHOLE: 1.0, Derivation.PART: 0.6, Derivation.SYMBOL_FONT: 0.5}
# Of two headers that match, the longer is more specific: `bfrp` comes before `bf`.
BONUS_PER_CHARACTER = 0.01
MAX_BONUS_LENGTH = 6


def has_uniform_case(stems: list[str]) -> bool:
    """Return whether `stems` are all in one letter case, which then carries no information."""
    text = "".join(stems)
    return text.isupper() or text.islower()


def compute_header_similarity(stem: str, name: str, column: Column, *, ignore_case: bool) -> float:
    """Return the similarity, from 0 to about 1, of the header `stem` to the schema's `column` `name`.

    A single letter in the other case is another quantity, as with `D` and `d`, unless `ignore_case` is set.
    """
    aliases = {normalize_symbol(alias) for alias in (name, *column.headers)}
    folded_aliases = {alias.casefold() for alias in aliases}
    best_similarity = 0.0
    for symbol, derivation in list_header_symbols(stem):
        if symbol in aliases:
            similarity = EXACT_SIMILARITY
        elif (len(symbol) > 1 or ignore_case) and symbol.casefold() in folded_aliases:
            similarity = CASE_INSENSITIVE_SIMILARITY
        else:
            continue
        length_bonus = BONUS_PER_CHARACTER * min(len(symbol), MAX_BONUS_LENGTH)
        best_similarity = max(best_similarity, _DERIVATION_WEIGHTS[derivation] * similarity + length_bonus)
    return best_similarity
