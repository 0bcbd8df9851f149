"""The error that a user's mistake raises, and the checks that raise it."""

from collections.abc import Iterable
from numbers import Integral


class QPPError(ValueError):
    """A problem with the input or the set-up. The message says what to change."""


class EncoderUnavailable(QPPError):
    """The text encoder is not on this machine and could not be downloaded."""


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a parameter that is not one of its choices."""
    allowed = list(choices)
    if value not in allowed:
        raise QPPError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a parameter that is not a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise QPPError(f"{name} must be a whole number of at least {least}, not {value!r}")


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
