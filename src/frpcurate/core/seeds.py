"""The range of random seeds that every learner and splitter accepts."""

from numbers import Integral

from frpcurate.core.errors import FrpcurateError

MAX_SEED = 2**32 - 1


def validate_seed(seed: object) -> None:
    """Raise an error unless `seed` is an integer from 0 to `MAX_SEED`."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise FrpcurateError(f"--seed is {seed!r}. Give an integer from 0 to {MAX_SEED}.")
