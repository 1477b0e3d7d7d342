"""A column of dates and times to seconds. Dates without a zone are taken as UTC here; `zones` moves them."""

import re

import numpy as np
import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.numbers import Numbers
from netmon.ingest.files.options import DateOrder, ReadOptions
from netmon.ingest.files.sheet import Sheet
from netmon.model.arrays import Floats
from netmon.model.duration import FIRST_DATE

DAY = 86_400
_EXCEL_EPOCH = -25_569 * DAY
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?")
_MONTH_NAMES = (
    "jan ene", "feb fév", "mar mär mrt", "apr avr abr", "may mai mei", "jun", "jul", "aug aoû ago", "sep", "oct okt",
    "nov", "dec dez déc dic",
)  # fmt: skip
_MONTHS = {name: str(number) for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "est": -5, "edt": -4, "pdt": -7}


def read_stamps(sheet: Sheet, index: int, options: ReadOptions) -> tuple[Floats, bool]:
    """Seconds, NaN where a cell is no time; and whether they are a wall clock's, with no zone."""
    column = sheet.column(index)
    if column.dtype == pl.Date or column.dtype == pl.Datetime:
        seconds = (column.dt.epoch("us") / 1e6).to_numpy()
        if np.nanmax(seconds, initial=-np.inf) < _EXCEL_EPOCH + 3 * DAY:  # a spreadsheet's time of day
            return _unwrapped((seconds - _EXCEL_EPOCH) % DAY, DAY), False
        return seconds, not getattr(column.dtype, "time_zone", None)
    if column.dtype == pl.Duration or column.dtype == pl.Time:
        seconds = (column.cast(pl.Duration("us")).dt.total_microseconds() / 1e6).to_numpy()
        return _unwrapped(seconds, DAY), False
    sample = sheet.sample(index)
    if not any(map(words.is_stamp, sample)):
        numbers = Numbers(sheet, options.decimal).read(index)
        return (np.full(len(column), np.nan), False) if numbers is None else _from_numbers(numbers, sheet.names[index])
    if iso := _ISO.fullmatch(sample[0]):
        zone = {None: "", "Z": "Z"}.get(iso[3], "%:z")
        pattern = f"%Y-%m-%d{iso[1]}%H:%M:%S{'%.f' if iso[2] else ''}{zone}"
        stamps = column.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        if stamps.null_count() == column.null_count():
            return (stamps.dt.epoch("us") / 1e6).to_numpy(), not zone
    cells = column.str.to_lowercase().str.replace(r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)", "$1-$2-${3}t$4:$5:")
    parts = cells.str.extract_groups(f"^{words.STAMP}$").struct.unnest()
    if parts["a"].is_not_null().any():
        return _from_parts(parts, sheet, index, options.dates)
    minutes_only = r"^(\d\d:\d\d[.,]\d+)$"  # how a spreadsheet saves times with fractions of a second
    parts = cells.str.replace(minutes_only, "0:$1").str.extract_groups(f"^{words.CLOCK}$").struct.unnest()
    seconds = np.where(parts["minute"].is_null().to_numpy(), np.nan, _time_of_day(parts))
    return _unwrapped(seconds, 3600 if cells.str.contains(minutes_only).any() else DAY), False


def _from_numbers(numbers: pl.Series, name: str) -> tuple[Floats, bool]:
    values = numbers.to_numpy()
    known = values[np.isfinite(values)]
    size = np.median(known) if known.size else 0
    for digits, pattern in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 1.95 < size / 10 ** (digits - 1) < 2.1:
            stamps = numbers.cast(pl.Int64, strict=False).cast(pl.String).str.to_datetime(pattern, strict=False)
            if stamps.count() == known.size:
                return (stamps.dt.epoch("us") / 1e6).to_numpy(), True
    if unit := words.time_unit(name):
        return values * unit, False
    # A spreadsheet counts days from 1900: from 1954 to 2064 here, and in steps that no count of seconds would have.
    if known.size > 1 and known.min() > 20_000 and size < 60_000:
        step = np.median(np.diff(np.unique(known))) if np.ptp(known) else 1
        if "dat" in name.lower() or (step < 0.5 and abs(step * 1000 - round(step * 1000)) > 1e-3):
            seconds = values * DAY + _EXCEL_EPOCH
            return np.round(seconds, 0 if step * DAY > 0.9 else 3), True
    since_1970 = known.size > 0 and np.quantile(known, 0.01) > size / 2
    return values / next((unit for unit in (1e9, 1e6, 1e3) if since_1970 and size > FIRST_DATE * unit), 1), False


def _unwrapped(seconds: Floats, cycle: float) -> Floats:
    """Times of day, counted on past midnight."""
    known, seconds = np.isfinite(seconds), seconds.copy()
    if known.any() and seconds[known].max() < cycle:
        seconds[known] = np.unwrap(seconds[known], period=cycle)
        seconds -= np.floor(seconds[known].min() / cycle) * cycle
    return seconds


def _number(parts: pl.DataFrame, name: str) -> Floats:
    return parts[name].cast(pl.Float64).fill_null(0).to_numpy()


def _time_of_day(parts: pl.DataFrame) -> Floats:
    hour, minute, second = (_number(parts, name) for name in ("hour", "minute", "second"))
    fraction = ("0." + parts["fraction"]).cast(pl.Float64).fill_null(0).to_numpy()
    half = parts["half"].replace_strict({"a": 0.0, "p": 12.0}, default=None, return_dtype=pl.Float64).to_numpy()
    seconds = 3600 * np.where(np.isnan(half), hour, hour % 12 + half) + 60 * minute + second + fraction
    return np.where((minute < 60) & (second <= 60), seconds, np.nan)


def _from_parts(parts: pl.DataFrame, sheet: Sheet, index: int, order: DateOrder | None) -> tuple[Floats, bool]:
    clock = np.where(_number(parts, "hour") <= 24, _time_of_day(parts), np.nan)
    sign = np.where((parts["sign"] == "-").fill_null(False).to_numpy(), -1, 1)
    named = parts["zone"].replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Float64)
    clock -= sign * (3600 * _number(parts, "zone_hours") + 60 * _number(parts, "zone_minutes"))
    zoned = named.is_not_null() | parts["sign"].is_not_null()
    if zoned.sum() >= parts["a"].count():
        clock -= 3600 * named.fill_null(0).to_numpy()
    orders: tuple[DateOrder, ...] = (order,) if order else ("dmy", "mdy", "ymd")
    readings = {each: _midnights(parts, each) + clock for each in orders}
    return _settle_order(readings, parts, sheet, index), zoned.sum() < parts["a"].count()


def _midnights(parts: pl.DataFrame, order: DateOrder) -> Floats:
    """A long year or a month's name settles a cell's order by itself."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    day_first, month_first, year_first = (pl.concat_list(*ymd) for ymd in ((c, b, a), (c, a, b), (a, b, c)))
    fields = (
        pl.when(a.str.contains(r"^\d{4}$")).then(year_first)
        .when(a.str.contains(r"^\D")).then(month_first)
        .when(b.str.contains(r"^\D") & ((order != "ymd") | (c.str.len_bytes() == 4))).then(day_first)
        .otherwise({"dmy": day_first, "mdy": month_first, "ymd": year_first}[order])
    )  # fmt: skip
    year, month, day = (fields.list.get(position) for position in range(3))
    century = pl.when(year.str.len_bytes() > 2).then(0).when(year >= "70").then(1900).otherwise(2000)
    written = pl.concat_str(
        year.cast(pl.Int32, strict=False) + century, month.str.slice(0, 3).replace(_MONTHS), day, separator="-"
    )
    dates = (
        parts.select(a, b, c)
        .unique()
        .with_columns(midnight=written.str.to_date("%Y-%m-%d", strict=False).dt.epoch("s"))
    )
    return (
        parts.join(dates, on=["a", "b", "c"], how="left", maintain_order="left")["midnight"].cast(pl.Float64).to_numpy()
    )


def _settle_order(readings: dict[DateOrder, Floats], parts: pl.DataFrame, sheet: Sheet, index: int) -> Floats:
    """The order of day and month in which all dates exist, and then the one in which each day runs into the next."""
    most = max(np.isfinite(times).sum() for times in readings.values())
    valid = {order: times for order, times in readings.items() if np.isfinite(times).sum() == most}
    first = next(iter(valid.values()))
    if all(np.array_equal(times, first, equal_nan=True) for times in valid.values()):
        return first
    steps = {order: np.diff(np.unique(times[np.isfinite(times)])) for order, times in valid.items()}
    leaps = {order: np.sum(step > max(DAY, 2 * np.median(step))) if step.size else 0 for order, step in steps.items()}
    likely = [order for order in valid if leaps[order] == min(leaps.values())]
    if len(likely) > 1:  # a short year in front is rare, and dates with points never start with the month
        dotted = parts["mark"].drop_nulls()[0] == "."
        likely = [order for order in likely if order != "ymd" and not (dotted and order == "mdy")] or likely
    if len(likely) > 1 and not np.array_equal(valid["dmy"], valid["mdy"], equal_nan=True):
        differs = pl.Series(np.abs(valid["dmy"] - valid["mdy"]) > 0)
        raise sheet.fault(index, differs, "may start with the day or the month; give --dates dmy or --dates mdy")
    return valid[likely[0]]
