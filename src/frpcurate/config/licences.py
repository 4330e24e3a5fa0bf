"""Check the licence of a data package against the SPDX licence list."""

import re
lazy from difflib import get_close_matches

lazy from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from frpcurate.core.errors import FrpcurateError

# The licences that are usual for data. All are in the list of the Citation File Format 1.2.0.
COMMON_LICENCES = (
    "CC-BY-4.0",
    "CC0-1.0",
    "CC-BY-SA-4.0",
    "CC-BY-NC-4.0",
    "CC-BY-ND-4.0",
    "CC-BY-NC-SA-4.0",
    "CC-BY-NC-ND-4.0",
    "ODC-By-1.0",
    "ODbL-1.0",
    "PDDL-1.0",
    "MIT",
    "Apache-2.0",
    "BSD-3-Clause",
    "GPL-3.0-only",
)
CUSTOM_LICENCE_PREFIX = "LicenseRef-"
SUGGESTION_COUNT = 3
# A common licence is suggested if its similarity to the given text is at least this.
MIN_SUGGESTION_SIMILARITY = 0.5
# The Data Package profile allows one identifier of these characters, and no expression.
_IDENTIFIER = re.compile(r"[-a-zA-Z0-9._]+")


def normalize_licence(licence: str) -> str:
    """Return the SPDX identifier `licence` in its standard case, or raise an error that suggests some."""
    try:
        identifier = str(canonicalize_license_expression(licence))
    except InvalidLicenseExpression:
        identifier = ""
    if _IDENTIFIER.fullmatch(identifier):
        return identifier
    names = {name.casefold(): name for name in COMMON_LICENCES}
    normalized = "-".join(licence.casefold().split())
    matches = get_close_matches(normalized, names, SUGGESTION_COUNT, MIN_SUGGESTION_SIMILARITY)
    suggestions = [names[match] for match in matches] or COMMON_LICENCES[:SUGGESTION_COUNT]
    raise FrpcurateError(
        f"The licence {licence!r} is not an SPDX identifier. Give one such as {', '.join(suggestions)} "
        f"(see https://spdx.org/licenses), or {CUSTOM_LICENCE_PREFIX}NAME for terms of your own."
    )


def get_licence_url(identifier: str) -> str | None:
    """Return the address of the text of the licence `identifier`, or None for a custom licence."""
    if identifier.startswith(CUSTOM_LICENCE_PREFIX):
        return None
    return f"https://spdx.org/licenses/{identifier}.html"
