"""How a setting is declared and checked.

Widgets, flags and files all derive from these declarations.
"""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from ontogeny.errors import InputError


@dataclass(frozen=True)
class Option:
    """What one setting accepts. Where the default is None, None means "choose for me"."""

    help: str
    kind: type = str
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = math.inf
    many: bool = False  # a list of values

    def check(self, name: str, value: Any) -> Any:
        """The value in its stored form."""
        if not self.many:
            return self._check_one(name, value)
        if isinstance(value, str):
            value = value.replace(",", " ").split()
        return tuple(
            self._check_one(name, one) for one in (value if hasattr(value, "__iter__") else [value])
        )

    def _check_one(self, name: str, value: Any) -> Any:
        if self.choices:
            if str(value).strip().lower() not in self.choices:
                raise InputError(
                    f"The setting '{name}' must be one of {', '.join(self.choices)}, not {value!r}."
                )
            return str(value).strip().lower()
        if self.kind is bool:
            if value not in (True, False):
                raise InputError(f"The setting '{name}' must be true or false, not {value!r}.")
            return bool(value)
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if (
            not (math.isfinite(number) and self.low <= number <= self.high)
            or self.kind(number) != number
        ):
            noun = "a whole number" if self.kind is int else "a number"
            span = (
                f"of at least {self.low:g}"
                if self.high == math.inf
                else f"from {self.low:g} to {self.high:g}"
            )
            raise InputError(f"The setting '{name}' must be {noun} {span}, not {value!r}.")
        return self.kind(number)


def setting(default: Any, help: str, kind: type = str, **limits: Any) -> Any:
    """Declare a field of a `Settings` dataclass."""
    return field(default=default, metadata={"option": Option(help, kind, **limits)})


@dataclass(frozen=True)
class Settings:
    """Base of the frozen dataclasses that hold a job's settings."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not None or declared.default is not None:
                object.__setattr__(
                    self, declared.name, declared.metadata["option"].check(declared.name, value)
                )

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {declared.name: declared.metadata["option"] for declared in fields(cls)}

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build from names and values, with a clear error for a name that does not exist."""
        named = {name.strip().lower().replace("-", "_"): value for name, value in values.items()}
        for name in sorted(named.keys() - cls.options().keys()):
            close = difflib.get_close_matches(name, cls.options(), n=1)
            hint = (
                f"Did you mean '{close[0]}'?"
                if close
                else f"The settings are: {', '.join(cls.options())}."
            )
            raise InputError(f"There is no setting named '{name}'. {hint}")
        return cls(**named)

    def changed(self, values: Mapping[str, Any]) -> Self:
        return replace(self, **values)

    def as_mapping(self) -> dict[str, Any]:
        """The settings that have a value."""
        return {
            name: getattr(self, name) for name in self.options() if getattr(self, name) is not None
        }
