"""Classification of the typing error that turns one number into another."""

from enum import Enum, auto

from rapidfuzz.distance import OSA


class Typo(Enum):
    """A single edit of a number's text."""

    INSERTION_OR_DELETION = auto()
    SUBSTITUTION = auto()
    LAST_DIGIT_SUBSTITUTION = auto()
    TRANSPOSITION = auto()


def classify_typo(left: str, right: str) -> Typo | None:
    """Return the single edit that turns the number text `left` into `right`, or None if there is none.

    Two digits are adjacent even with the decimal point between them: 4.57 and 5.47 are a transposition.
    A moved decimal point is a scale error, and no typo. Two single digits are too short to classify.
    """
    if left.find(".") == right.find("."):
        left_text = left.replace(".", "")
        right_text = right.replace(".", "")
    elif left.replace(".", "") == right.replace(".", "") and len(left) == len(right):
        return None
    else:
        left_text = left
        right_text = right
    if OSA.distance(left_text, right_text) != 1 or len(left) == len(right) == 1:
        return None
    if len(left_text) != len(right_text):
        return Typo.INSERTION_OR_DELETION
    if sorted(left_text) == sorted(right_text):
        return Typo.TRANSPOSITION
    if left_text[:-1] == right_text[:-1]:
        return Typo.LAST_DIGIT_SUBSTITUTION
    return Typo.SUBSTITUTION
