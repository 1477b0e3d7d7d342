"""Tables of recorded readings to one recording: directly where they are regular, and else as live readings go."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netmon.model.arrays import Floats, Ints
from netmon.model.duration import FIRST_DATE, format_duration
from netmon.model.errors import NetmonError
from netmon.model.recording import Recording
from netmon.model.table import Table
from netmon.monitor.align.grid import Grid
from netmon.monitor.align.period import choose_period, typical_interval

MAX_CELLS = 400_000_000
_MAX_ROWS_PER_STAMP = 1000

Series = tuple[Floats, Floats]  # one signal's times and values


def put_on_grid(tables: Sequence[Table], period: float | None = None) -> Recording:
    """Joins tables by signal name and time. Without a `period`, the signals' own rates give it."""
    names = tuple(dict.fromkeys(name for table in tables for name in table.names))
    untimed = [table for table in tables if table.times is None]
    if untimed:
        if len(untimed) < len(tables):
            raise NetmonError("some files have a time column and some have none; give --time-column none to use none")
        return Recording(names, _join_untimed(tables, names), period or 1.0)
    tables = [_spread_coarse_stamps(table) for table in tables]
    stamps = _without_strays(np.unique(np.concatenate([_times(table) for table in tables])))
    if len(stamps) < 2:
        raise NetmonError("all rows have the same time; give the right --time-column, or --time-column none")

    rows, step = _regular_rows(stamps)
    gapless = rows is not None and rows[-1] + 1 == len(rows) and _near(period or step, step)
    if gapless and len(tables) == 1 and _is_dense(tables[0]) and np.array_equal(_times(tables[0]), stamps):
        return Recording(names, tables[0].values, period or step, float(stamps[0]))
    series = _by_signal(tables, stamps)
    if period is None:
        intervals = [typical_interval(times[:5000]) for times, _ in series.values() if len(times) > 1]
        period = choose_period(intervals or [step])
        period = step if rows is not None and _near(period, step, 0.1) else period
    _check_size(stamps, period, len(names))
    if rows is None or not _near(period, step):
        start, values = _as_live(list(series.values()), period)
        return Recording(names, values, period, start)
    # Blanks in a wide file are missing readings, unless they are most of the column.
    skips = 0.05 if any(table.long for table in tables) else 0.5
    return Recording(names, _scatter(list(series.values()), stamps, rows, skips), period, float(stamps[0]))


def _times(table: Table) -> Floats:
    assert table.times is not None
    return table.times


def _is_dense(table: Table) -> bool:
    return table.blank is None or all(4 * np.count_nonzero(blank) < len(blank) for blank in table.blank.T)


def _near(period: float, step: float, within: float = 0.02) -> bool:
    return abs(period / step - 1) < within


def _when(time: float, among: Floats) -> str:
    dated = abs(among[len(among) // 2]) > FIRST_DATE
    return str(np.datetime64(int(time), "s")) if dated else f"{time:g} s"


def _join_untimed(tables: Sequence[Table], names: tuple[str, ...]) -> Floats:
    if len(tables) == 1:
        return tables[0].values
    if all(len(table.names) == len(names) for table in tables):
        return np.vstack([table.values[:, [table.names.index(name) for name in names]] for table in tables])
    if sum(len(table.names) for table in tables) == len(names) and len({len(table.values) for table in tables}) == 1:
        return np.hstack([table.values for table in tables])
    raise NetmonError("files without times need the same columns, or else different columns and the same rows")


def _spread_coarse_stamps(table: Table) -> Table:
    """A spreadsheet saves times without their seconds. Where each stamp has as many rows, those are evenly spaced."""
    times = _times(table)
    same = np.diff(times) == 0
    if (
        3 * same.sum() < len(times)
        or 2 * (np.abs(np.diff(table.values, axis=0)[same]) > 0).any(axis=1).sum() <= same.sum()
    ):
        return table
    stamps, counts = np.unique(times, return_counts=True)
    steps, each = np.diff(stamps), counts.max()
    if len(stamps) < 3 or np.ptp(steps) > 0.01 * steps[0] or (counts[1:-1] != each).any():
        raise NetmonError(
            f"{each} different rows have the time {_when(stamps[counts.argmax()], stamps)}; "
            "export finer times, or give --time-column none and the --period"
        )
    return replace(table, times=stamps[0] + (np.arange(len(times)) + each - counts[0]) * steps[0] / each)


def _without_strays(stamps: Floats) -> Floats:
    """Leaves out a few stamps, such as one in 1970, that lie further from the rest than those are long."""
    few = min(max(2, len(stamps) // 1000), len(stamps) // 10)
    first, last = stamps[few], stamps[-1 - few]
    reach = max(10 * (last - first), 86_400)
    near = (stamps >= first - reach) & (stamps <= last + reach)
    if not near.all():
        warnings.warn(f"left out {np.sum(~near)} stray times, such as {_when(stamps[~near][0], stamps)}", stacklevel=2)
    return stamps[near]


def _regular_rows(stamps: Floats) -> tuple[Ints | None, float]:
    """Each stamp's row, if all steps are near whole numbers of one step; and that step."""
    step = typical_interval(stamps[:20_000])
    steps = np.diff(stamps) / step
    whole = np.round(steps)
    if whole.min() < 1 or np.any((np.abs(steps - whole) > 0.35) & (whole < 10)) or whole.sum() > MAX_CELLS:
        return None, step
    rows = np.concatenate([[0], np.cumsum(whole)]).astype(np.intp)
    span = stamps[-1] - stamps[0]
    rounded = choose_period([step])
    if abs(span / rounded - rows[-1]) < 1:
        return rows, rounded
    return rows, float(f"{span / rows[-1]:.7g}")


def _check_size(stamps: Floats, period: float, signals: int) -> None:
    rows = (stamps[-1] - stamps[0]) / period
    if rows * signals > MAX_CELLS or rows > max(_MAX_ROWS_PER_STAMP * len(stamps), 100_000):
        gap = np.diff(stamps).argmax()
        raise NetmonError(
            f"{len(stamps):,} times would take {rows:,.0f} rows of {format_duration(period)}; "
            "give a longer --period, or "
            f"less data (the longest gap is from {_when(stamps[gap], stamps)} to {_when(stamps[gap + 1], stamps)})"
        )


def _by_signal(tables: Sequence[Table], stamps: Floats) -> dict[str, Series]:
    """Each signal's readings in order of time. Of two at the same time, the first counts."""
    pieces: dict[str, list[Series]] = defaultdict(list)
    for table in tables:
        times = _times(table)
        inside = (times >= stamps[0]) & (times <= stamps[-1])
        for column, name in enumerate(table.names):
            kept = inside if table.blank is None else inside & ~table.blank[:, column]
            pieces[name].append((times[kept], table.values[:, column][kept]))
    series, clashes = {}, []
    for name, parts in pieces.items():
        times, values = map(np.concatenate, zip(*parts, strict=True))
        if np.any(np.diff(times) <= 0):
            order = np.argsort(times, kind="stable")
            times, values = times[order], values[order]
            again = np.diff(times, prepend=-np.inf) == 0
            clash = times[again & (np.abs(values - np.roll(values, 1)) > 1e-4 * np.abs(values))]
            if 5 * len(clash) > len(times):
                raise NetmonError(
                    f"{name!r} has different values for {len(clash):,} times, from {_when(clash[0], stamps)} on; "
                    "read separate runs separately, or give --time-column none"
                )
            clashes += [f"{name!r} at {_when(time, stamps)}" for time in clash[:1]]
            times, values = times[~again], values[~again]
        series[name] = (times, values)
    if clashes:
        warnings.warn(f"kept the first of several values for one time, such as for {clashes[0]}", stacklevel=2)
    return series


def _scatter(series: list[Series], stamps: Floats, rows: Ints, most_skips: float) -> Floats:
    """Puts each reading in its stamp's row. Signals that skip more than `most_skips` of the time go as live ones do."""
    values, sparse = np.full((rows[-1] + 1, len(series)), np.nan, order="F"), {}
    for column, (times, readings) in enumerate(series):
        at = np.arange(len(stamps)) if len(times) == len(stamps) else np.searchsorted(stamps, times)
        values[rows[at], column] = readings
        skips = np.diff(at, append=len(stamps)) > 1
        if skips.sum() > most_skips * len(at):
            sparse[column] = (rows[at].astype(float), readings)
    if sparse:
        pulse = (rows.astype(float), np.zeros(len(rows)))  # shows when the logger was alive
        values[:, list(sparse)] = _as_live([pulse, *sparse.values()], 1.0)[1][:, 1:]
    return values


def _as_live(series: list[Series], period: float) -> tuple[float, Floats]:
    """The first row's time, and the rows. A file does not tell devices apart, so its signals count as one device's."""
    grid = Grid(period)
    for _ in series:
        grid.add_signal(device=0)
    times, values = map(np.concatenate, zip(*series, strict=True))
    grid.add(np.repeat(np.arange(len(series)), [len(times) for times, _ in series]), times, values)
    grid.begin()
    start = grid.next_time
    return start, np.vstack(list(grid.take_rest()))
