"""Wall-clock times to times that run evenly through a daylight-saving change."""

import numpy as np
import polars as pl

from netmon.model.arrays import Floats
from netmon.model.errors import NetmonError

_HOUR = 3600
# One zone for each common rule of when, by the wall clock, the hour changes.
_RULES = ("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "Australia/Sydney", "Pacific/Auckland")


def from_wall_clock(times: Floats, tags: pl.Series | None, zone: str | None) -> Floats:
    """`times` are oldest first for each tag. Without a zone, the first row's time stays as it is written."""
    if zone:
        placed = _localise(times, tags, zone)
        if np.isnan(placed).any():
            skipped = np.datetime64(int(times[np.isnan(placed)][0]), "s")
            raise NetmonError(f"the clocks of {zone} never showed {skipped}; check --timezone, which may be UTC")
        return placed
    one = slice(None) if tags is None else (tags == tags.drop_nulls().mode().sort()[0]).fill_null(False).to_numpy()
    best, fewest = times, _hour_steps(times[one])
    for rule in _RULES if fewest.size else ():
        placed = _localise(times, tags, rule)
        if not np.isnan(placed).any() and (left := _hour_steps(placed[one])).size < fewest.size:
            best, fewest = placed + (times[0] - placed[0]), left
    if (fewest < -_HOUR / 2).sum() == 1 and (np.diff(best[one]) < 0).sum() == 1:
        back = np.datetime64(int(best[one][np.diff(best[one]).argmin()]), "s")
        raise NetmonError(f"the time steps back an hour after {back}; give the --timezone, such as America/Santiago")
    return best


def _hour_steps(times: Floats) -> Floats:
    """The steps that are an hour longer or shorter than usual."""
    steps = np.diff(times)
    usual = np.median(steps) if steps.size else 0
    return steps[np.abs(np.abs(steps - usual) - _HOUR) <= min(10 * usual, _HOUR / 4)] if usual <= _HOUR else steps[:0]


def _localise(times: Floats, tags: pl.Series | None, zone: str) -> Floats:
    """An hour that the clock shows twice is summer time until a stamp fails to advance. NaN in a skipped hour."""
    wall = pl.col("wall")
    again = (wall <= wall.cum_max().shift()).over("tag").fill_null(False)
    which = pl.when(again).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    frame = pl.DataFrame({"wall": np.round(times * 1e6).astype("datetime64[us]")})
    try:
        placed = frame.with_columns(tag=0 if tags is None else tags).select(
            wall.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").dt.epoch("us") / 1e6
        )
    except pl.exceptions.ComputeError:
        raise NetmonError(f"--timezone {zone!r} is not known; name one like Europe/Amsterdam or UTC") from None
    return placed.to_series().to_numpy()
