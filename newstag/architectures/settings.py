"""An architecture's settings, and how `--set KEY=VALUE` changes them."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar, Self

from newstag.errors import UsageError

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def setting(
    default: Any, about: str, *, low: float = 0, high: float = math.inf, of: tuple[str, ...] = ()
) -> Any:
    return field(default=default, metadata={"about": about, "low": low, "high": high, "of": of})


def augmenting(share: float = 0.0) -> Any:
    return setting(share, "share of rows copied in another case, or with one part dropped", high=1)


@dataclass(frozen=True)
class Settings:
    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        given = {key.replace("-", "_"): value for key, value in given.items()}
        if cls.presets and (preset := given.pop("preset", None)):
            if preset not in cls.presets:
                raise UsageError(f"--set preset takes {', '.join(cls.presets)}, not '{preset}'.")
            given = cls.presets[preset] | given
        known = {spec.name: spec for spec in fields(cls)}
        for key in given.keys() - known:
            raise UsageError(f"There is no setting '{key}' here. Choose {', '.join(known)}.")
        return cls(**{key: _convert(known[key], value) for key, value in given.items()})

    @classmethod
    def describe(cls) -> list[tuple[str, Any, str]]:
        """Each setting's name, default and meaning."""
        rows = [(f.name, f.default, f.metadata["about"]) for f in fields(cls)]
        return rows + [("preset", "", f"named settings: {name}") for name in cls.presets]


def _convert(spec: Any, value: Any) -> Any:
    assert spec.default is not MISSING
    kind, rules = type(spec.default), spec.metadata
    if kind is bool:
        expected, parsed = "true or false", _BOOLEANS.get(str(value).lower())
    elif kind is str:
        expected = " or ".join(rules["of"])
        parsed = value if not rules["of"] or value in rules["of"] else None
    else:
        expected = f"a {'whole ' * (kind is int)}number from {rules['low']:g}"
        expected += f" to {rules['high']:g}" if math.isfinite(rules["high"]) else ""
        try:
            parsed = kind(value)
            parsed = parsed if rules["low"] <= parsed <= min(rules["high"], 1e12) else None
        except ValueError:
            parsed = None
    if parsed is None:
        raise UsageError(f"--set {spec.name} takes {expected}, not '{value}'.")
    return parsed
