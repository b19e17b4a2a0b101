"""Reading an address's options. Whatever is wrong with one is said in words that fit the page."""

import math
from collections.abc import Collection, Mapping
from urllib.parse import urlencode

from starlette.exceptions import HTTPException

from clv_pipeline.common.quoting import listed, shown


class Asked(dict[str, str]):
    """The options that are not blank. An unknown one is refused, or a mistyped filter would list everybody."""

    def __init__(self, given: Mapping[str, str], known: Collection[str]) -> None:
        super().__init__({name: value for name, value in given.items() if value.strip()})
        if unknown := [name for name in self if name not in known]:
            raise HTTPException(
                400, f"This page has no option {shown(unknown[0])}. It has {listed(list(known))}."
            )

    def one_of(self, name: str, choices: Collection[str], default: str = "") -> str:
        if name in self and self[name] not in choices:
            have = f"Choose from {listed(list(choices))}." if choices else "There is none to choose from."
            raise HTTPException(400, f"The {name} cannot be {shown(self[name])}. {have}")
        return self.get(name, default)

    def number(
        self, name: str, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
    ) -> float | None:
        if name not in self:
            return None
        try:
            value = float(self[name])
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and low <= value <= high and (value.is_integer() or not whole)):
            limits = f" from {low:,.0f} to {high:,.0f}" * math.isfinite(high)
            wanted = f"a {'whole ' * whole}number{limits}"
            raise HTTPException(
                400, f"The {name.replace('_', ' ')} must be {wanted}, not {shown(self[name])}."
            )
        return value

    def address(self, path: str, **changes: object) -> str:
        """With these options changed, or left out if None."""
        options = {name: value for name, value in (self | changes).items() if value is not None}
        return f"{path}?{urlencode(options)}" if options else path
