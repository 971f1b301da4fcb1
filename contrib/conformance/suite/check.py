"""How a check says that it did not pass."""

from typing import Any


class Failure(Exception):
    """The processor broke a rule. The text says how."""


class Skip(Exception):
    """The check does not apply. The text says why."""


def show(value: Any) -> str:
    text = ascii(value)
    return text if len(text) <= 200 else text[:200] + "..."


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def require_equal(what: str, actual: Any, expected: Any) -> None:
    if actual != expected:
        raise Failure(f"{what} is {show(actual)}, not {show(expected)}")
