"""Numbers and lists as people read them."""

import math
from collections.abc import Sequence

import numpy as np

_TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns"))
_COUNT_UNITS = ((1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k"), (1.0, ""))
MISSING = "–"


def time_unit(nanoseconds: float) -> tuple[float, str]:
    """The size in nanoseconds and the symbol of the unit that suits this time."""
    return _unit(nanoseconds, _TIME_UNITS)


def format_time(nanoseconds: float) -> str:
    """439520 -> '439.5 µs'."""
    if math.isnan(nanoseconds):
        return MISSING
    size, symbol = time_unit(nanoseconds)
    return f"{nanoseconds / size:.{0 if size == 1 else _decimals(nanoseconds / size, 4)}f} {symbol}"


def signed_time(nanoseconds: float) -> str:
    return sign(nanoseconds) + format_time(abs(nanoseconds))


def sign(value: float) -> str:
    return "+" if value > 0 else "-" if value < 0 else ""


def format_count(count: float) -> str:
    """1116313000 -> '1.12 G'."""
    if math.isnan(count):
        return MISSING
    size, symbol = _unit(count, _COUNT_UNITS)
    return f"{count / size:.3g}{symbol}"


def format_bytes(size: float) -> str:
    """52428800 -> '52.4 MB'."""
    if math.isnan(size):
        return MISSING
    count = format_count(size)
    return f"{count}B" if " " in count else f"{count} B"


def format_change(ratio: float) -> str:
    """0.473 -> '-52.7%'; small changes get a second decimal."""
    if math.isnan(ratio):
        return MISSING
    return f"{100 * (ratio - 1):+,.{_percent_decimals(ratio)}f}%"


def format_interval(ratio_low: float, ratio_high: float) -> str:
    """(0.47, 0.48) -> '-53.0% to -52.0%', rounded outwards where the ends would look equal."""
    if math.isnan(ratio_low):
        return MISSING
    if format_change(ratio_low) == format_change(ratio_high):
        decimals = 2 + _percent_decimals(ratio_low)
        ratio_low, ratio_high = round_outwards(ratio_low, ratio_high, decimals)
    return f"{format_change(ratio_low)} to {format_change(ratio_high)}"


def round_outwards(low: float, high: float, decimals: int) -> tuple[float, float]:
    """Rounds `low` down and `high` up, so that the interval still contains its rounded estimate."""
    steps = 10.0**decimals
    down, up = np.floor(round(low * steps, 6)), np.ceil(round(high * steps, 6))
    return down / steps, up / steps


def format_launches(before: float, after: float) -> str:
    """(7, 1) -> '7 → 1', and (4, 4) -> '4'. A mean over calls may have decimals."""
    if math.isnan(before + after):
        return MISSING
    counts = (f"{round(count, 2):,.10g}" for count in (before, after))
    return " → ".join(dict.fromkeys(counts))


def counted(count: int, noun: str) -> str:
    """(2, 'launch') -> '2 launches'."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def format_list(items: Sequence[str], separator: str = ", ", most: int = 3) -> str:
    """The first few items, and how many more there are."""
    rest = len(items) - most
    return separator.join(items[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def _percent_decimals(ratio: float) -> int:
    return 2 if abs(100 * (ratio - 1)) < 2 else 1


def _unit(value: float, units: tuple[tuple[float, str], ...]) -> tuple[float, str]:
    # 0.9995 keeps a value from rounding up to 1000 of the smaller unit.
    return next((unit for unit in units if abs(value) >= 0.9995 * unit[0]), units[-1])


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - len(str(int(abs(value)))))
