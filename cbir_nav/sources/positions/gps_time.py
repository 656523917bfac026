"""GPS time, which runs ahead of UTC by the leap seconds since 1980."""

import functools
from datetime import UTC, datetime

_EPOCH_S = 315_964_800  # 6 January 1980, in Unix seconds.
_WEEK_S, _DAY_S = 604_800, 86_400
_LAST_DAY = 100_000


def week_clock(week: float, seconds: float) -> float:
    """What a calendar clock reads at that time of that GPS week, counted like Unix seconds."""
    return _EPOCH_S + week * _WEEK_S + seconds


def utc_from_gps(clock_s: float) -> float:
    """Unix seconds, from the reading of a calendar clock that keeps GPS time."""
    return clock_s - _leap_seconds(int(min(max(clock_s, _EPOCH_S) / _DAY_S, _LAST_DAY)))


@functools.lru_cache(8)
def _leap_seconds(day: int) -> int:
    from pynmeagps import leapsecond

    return int(leapsecond(datetime.fromtimestamp(day * _DAY_S, UTC)))
