"""Numbers as people type them."""

import re

from thread_replay.errors import Refusal

_THOUSANDS = r"[1-9]\d{{0,2}}({0}\d{{3}})+"
_WITH_POINT = re.compile(rf"\d+\.?\d*|\.\d+|{_THOUSANDS.format(',')}(\.\d+)?")
_WITH_COMMA = re.compile(rf"\d*,\d+|{_THOUSANDS.format('[.]')},\d+")


class Mistake(Refusal):
    """A field holds what cannot be used. The page says so beside it."""

    def __init__(self, field: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.field = field


def cap_from(typed: str) -> float | None:
    """Dollars, with a decimal point or a decimal comma. None where nothing is typed."""
    text = re.sub(r"^(us)?\$\s*|\s*(\$|usd|dollars?)$", "", typed.strip().lower())
    if not typed.strip():
        return None
    readings = {float(text.replace(",", ""))} if _WITH_POINT.fullmatch(text) else set()
    readings |= {float(text.replace(".", "").replace(",", "."))} if _WITH_COMMA.fullmatch(text) else set()
    if len(readings) > 1:
        low, high = sorted(readings)
        raise Mistake("cap_usd", f"That comma could mean ${low:.2f} or ${high:.0f}.", "Type the cap without it.")
    if not any(0 < usd < 1e9 for usd in readings):
        raise Mistake("cap_usd", "The cap is not an amount above zero.", "Type dollars, such as 5 or 1.50.")
    return readings.pop()


def repeats_from(typed: str) -> int | None:
    if not typed.strip():
        return None
    if not re.fullmatch(r"0*([1-9][0-9]?|100)", typed.strip()):
        raise Mistake("repeats", "The number of runs is not a whole number from 1 to 100.", "Correct `repeats`.")
    return int(typed)
