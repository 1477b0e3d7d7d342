"""A file as people save it gives the clean file's recording, or a message that names the cause and the way out."""

import json
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import netmon
from netmon import NetmonError
from netmon.ingest.files import text

NAMES = ("Temp °C", "flow", "µp")
VALUES = np.round(np.random.default_rng(0).normal([20, 1200, 0], [1, 300, 1], (300, 3)), 2)
FIRST = datetime(2024, 3, 14, 23, 30)
TIMES = [FIRST + timedelta(seconds=10 * row) for row in range(len(VALUES))]
EPOCH = FIRST.replace(tzinfo=UTC).timestamp()


def lines(stamp=str, number=str, delimiter=",", times=TIMES, header="time"):
    rows = [[stamp(time), *(number(float(value)) for value in row)] for time, row in zip(times, VALUES, strict=True)]
    return [delimiter.join(row) for row in [[header, *NAMES], *rows]]


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def seconds(time):
    return (time - FIRST).total_seconds()


def long_lines(quality=lambda good: "Good" if good else "Bad", bad=(), header="time,tag,value,quality"):
    cells = [(row, column) for column in range(3) for row in range(len(VALUES))]
    return [header, *(f"{TIMES[r]},{NAMES[c]},{VALUES[r, c]},{quality((r, c) not in bad)}" for r, c in cells)]


HEADER, *BODY = CLEAN = lines()


@pytest.fixture
def read(tmp_path):
    def read(rows, *, end="\n", saved_as="utf-8", **options):
        (tmp_path / "plant.csv").write_bytes((end.join(rows) + end).encode(saved_as))
        return netmon.read(tmp_path / "plant.csv", **options)

    return read


def check(recording, values=VALUES, start=EPOCH, period=10, names=NAMES):
    assert (recording.names, recording.period, recording.start) == (names, period, start)
    np.testing.assert_array_equal(recording.values, values)


def without(*cells):
    values = VALUES.copy()
    for cell in cells:
        values[cell] = np.nan
    return values


ORDINARY = {
    "clean": CLEAN,
    "tabs": lines(delimiter="\t"),
    "pipes": lines(delimiter="|"),
    "padded": lines(delimiter=" , "),
    "quoted": [",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN],
    "trailing delimiter": [line + "," for line in CLEAN],
    "trailing delimiter on some rows": [HEADER, *BODY[:250], *(line + ",," for line in BODY[250:])],
    "decimal commas": lines(number=lambda v: str(v).replace(".", ","), delimiter=";"),
    "thousands points": lines(number=german, delimiter=";"),
    "quoted decimal commas": lines(number=lambda v: f'"{german(v)}"'),
    "thousands commas": lines(number=lambda v: f'"{v:,}"'),
    "thousands spaces": lines(number=lambda v: german(v).replace(".", "\u202f"), delimiter=";"),
    "units in cells": lines(number=lambda v: f"{v} m3/h"),
    "typographic minus": lines(number=lambda v: str(v).replace("-", "−")),
    "titles": ["sep=,", "Daily report", "Exported,2024-03-15 08:00", "Interval,10", "", *CLEAN],
    "a range above": ["From,To", "2024-03-14 00:00,2024-03-15 00:00", "", *CLEAN],
    "a date above": ["14/03/2024,Export", *CLEAN],
    "title over two lines": ['"Daily\nreport",,,', ",,,", *CLEAN],
    "comments": ["# plant 1, 2, 3", "# " + HEADER, *BODY[:9], "# restarted", *BODY[9:]],
    "units row": [HEADER, "s,°C,m3/h,mbar", *BODY],
    "units above": [",[°C],[l/s],[Pa]", *CLEAN],
    "groups and limits": [",Tank,Tank,Pump", HEADER, "Min,0,0,-5", "Max,100,2000,5", *BODY],
    "empty rows": ["", HEADER, "", *BODY[:5], "", " ", ",,,", *BODY[5:], ",,,", ""],
    "header again": [*CLEAN[:250], HEADER, *CLEAN[250:]],
    "totals": [*CLEAN, "", "Average,20,1200,0", "End of report"],
    "cut off": [*CLEAN, "2024-03-1"],
    "newest first": [HEADER, *BODY[::-1]],
    "shuffled": [HEADER, *np.random.default_rng(0).permutation(BODY)],
    "rows twice": [HEADER, *BODY[:200], *BODY[100:]],
    "row numbers": ["," + HEADER, *(f"{n},{line}" for n, line in enumerate(BODY))],
    "time last": [",".join([*line.split(",")[1:], line.split(",")[0]]) for line in CLEAN],
    "date and time apart": lines(lambda t: f"{t:%d/%m/%Y,%H:%M:%S}", header="Date,Time"),
    "utc and local": lines(lambda t: f"{t},{t + timedelta(hours=1)}", header="Time (UTC),Time (local)"),
    "times beside each signal": [
        ",".join(f"{line.split(',')[0]},{cell}" for cell in line.split(",")[1:]) for line in CLEAN
    ],
    "offsets": lines(lambda t: t.replace(tzinfo=UTC).astimezone(ZoneInfo("Asia/Kolkata")).isoformat()),
    "zone names": lines(lambda t: f"{t + timedelta(hours=1)} CET"),
    "epoch seconds": lines(lambda t: str(int(EPOCH + seconds(t))), header="ts"),
    "epoch milliseconds": lines(lambda t: str(int(EPOCH + seconds(t)) * 1000), header="Timestamp"),
    "spreadsheet days": lines(lambda t: f"{(EPOCH + seconds(t)) / 86_400 + 25_569:.8f}"),
    "long": long_lines(),
    "long, newest first": [long_lines()[0], *long_lines()[:0:-1]],
    "long, other names": long_lines(lambda good: 192, header="DateTime,Messstelle,Messwert,QC"),
    "long, no header": long_lines()[1:],
    "json lines": [
        json.dumps({"time": str(t), **dict(zip(NAMES, row, strict=True))})
        for t, row in zip(TIMES, VALUES.tolist(), strict=True)
    ],
    **{
        pattern: lines(lambda t, pattern=pattern: t.strftime(pattern), delimiter=";")
        for pattern in (
            "%Y-%m-%dT%H:%M:%S.%fZ",
            "%Y/%m/%d %H:%M:%S",
            "%Y%m%d%H%M%S",
            "%Y%m%dT%H%M%S",
            "%d/%m/%Y %H:%M:%S",
            "%d.%m.%y %H:%M:%S,000",
            "%y-%m-%d %H:%M:%S",
            "%-m/%-d/%Y %-I:%M:%S %p",
            "%d-%b-%y %H:%M:%S",
            "%a, %d %b %Y %H:%M:%S GMT",
            "%B %d, %Y %H:%M:%S",
        )
    },
}


@pytest.mark.parametrize("way", ORDINARY)
def test_an_ordinary_file_is_as_the_clean_one(read, way):
    check(read(ORDINARY[way]))


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_ends(read, saved_as, end):
    check(read(CLEAN, end=end, saved_as=saved_as))


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("way", ["titles", "totals", "decimal commas", "json lines", "long, by tag"])
def test_a_file_longer_than_its_preview_is_read_as_a_short_one(read, monkeypatch, saved_as, way):
    monkeypatch.setattr(text, "PREVIEW_BYTES", 5000)
    rows = ORDINARY.get(way) or [row.replace("Temp °C", "level") for row in long_lines()]  # µ comes late
    check(read(rows, saved_as=saved_as), names=NAMES if way in ORDINARY else ("level", *NAMES[1:]))


def test_another_encoding_can_be_named(read):
    assert read(["время,уровень", "1,2", "2,3"], saved_as="cp1251", encoding="cp1251").names == ("время", "уровень")


@pytest.mark.parametrize("word", ["Bad", "I/O Timeout", "Scan Off", "#N/A", "", "NaN", "inf", "-"])
@pytest.mark.parametrize("row", [0, 250])
def test_a_word_in_place_of_a_number_is_a_missing_reading(read, word, row):
    body = BODY.copy()
    body[row] = f"{TIMES[row]},{word},{word},{VALUES[row, 2]}"
    check(read([HEADER, *body]), without((row, 0), (row, 1)))


def test_absent_rows_are_missing(read):
    check(read([HEADER, *BODY[:100], *BODY[130:]]), without(np.s_[100:130]))


def test_states_are_ones_and_zeros_and_remarks_are_left_out(read):
    with pytest.warns(UserWarning, match="remark"):
        recording = read(["pump,valve,remark", "ON,Closed,fine", "off,Open,see log"])
    check(recording, [[1, 0], [0, 1]], 0, 1, ("pump", "valve"))


@pytest.mark.parametrize("states", ["Ein Aus", "AUF ZU", "Läuft Steht", "Marche Arrêt", "aan uit", "Abierta Cerrada"])
def test_states_in_other_languages(read, states):
    on, off = states.split()
    check(read(["P1;T", f"{on};1,5", f"{off};2,5"], saved_as="cp1252"), [[1, 1.5], [0, 2.5]], 0, 1, ("P1", "T"))


@pytest.mark.parametrize(
    ("good", "bad"),
    [("Good", "Uncertain"), ("192", "0"), ("0", "2147483648"), ("0x0", "0x80310000"), ("true", "false")],
)
def test_bad_quality_is_missing(read, good, bad):
    check(read(long_lines(lambda is_good: good if is_good else bad, [(7, 1)])), without((7, 1)))


def test_quality_codes_that_could_mean_either_are_asked_about(read):
    rows = long_lines(lambda good: int(not good), [(7, 1)])
    with pytest.raises(NetmonError, match="--good"):
        read(rows)
    check(read(rows, good=["0"]), without((7, 1)))


def test_a_long_files_tags_have_their_own_units_and_may_be_text(read):
    rows = [f"{row},{tag},{value}" for row in (0, 1) for tag, value in (("p", "2 bar"), ("h", "3 m"), ("lot", "12-AB"))]
    with pytest.warns(UserWarning, match="lot"):
        check(read(["time,tag,value", *rows]), [[2, 3], [2, 3]], 0, 1, ("p", "h"))


@pytest.mark.parametrize(
    "rows",
    [
        ["time,site,device,tag,value", *(f"{t},x,{d},{n},{t}" for t in (0, 1) for d in "pq" for n in "ab")],
        ["time,device,a,b", *(f"{t},{d},{t},{t}" for t in (0, 1) for d in "pq")],
    ],
)
def test_a_device_and_a_tag_together_name_a_signal(read, rows):
    check(read(rows), [[0] * 4, [1] * 4], 0, 1, ("p/a", "p/b", "q/a", "q/b"))


@pytest.mark.parametrize("name", ["batch", "name"])
def test_a_column_of_labels_does_not_make_a_file_long(read, name):
    with pytest.warns(UserWarning, match=name):
        check(read([f"{HEADER},{name}", *(f"{line},{'AB'[row > 99]}" for row, line in enumerate(BODY))]))


def test_a_row_of_units_gives_the_unit_of_time(read):
    check(read([HEADER, "[min],°C,l/s,Pa", *lines(lambda t: str(seconds(t) / 60))[1:]]), start=0)


def test_a_wide_file_may_have_a_quality_beside_a_signal(read):
    rows = [HEADER + ",µp.Quality", *(f"{line},{'Bad' if row == 7 else 'Good'}" for row, line in enumerate(BODY))]
    check(read(rows), without((7, 2)))


def test_a_pumps_status_and_a_temperature_named_t_are_signals(read):
    rows = [line.split(",", 1)[1] for line in BODY]
    check(read(["t,Status,Quality", *rows], period="1m"), start=0, period=60, names=("t", "Status", "Quality"))


def test_no_header_and_aligned_columns(read):
    check(read([f"  {a:9} {b:9} {c:9} " for a, b, c in VALUES]), start=0, period=1, names=("x1", "x2", "x3"))


def test_numbers_may_be_names(read):
    check(read(["time,101,102,103", *lines(lambda t: str(seconds(t)))[1:]]), start=0, names=("101", "102", "103"))
    check(read(["101,102,103", "1,2,3"], header_row=1), [[1, 2, 3]], 0, 1, ("101", "102", "103"))


@pytest.mark.parametrize(
    ("header", "stamp", "start"),
    [
        ("Time (min)", lambda t: str(seconds(t) / 60), 0),
        ("time_ms", lambda t: str(seconds(t) * 1000), 0),
        ("time", lambda t: str(30_000 + seconds(t)), 30_000),
        ("Uhrzeit", lambda t: f"{t:%H:%M:%S}", 84_600),
        ("time", lambda t: f"{t:%M:%S}.0", 1800),
    ],
)
def test_times_without_dates(read, header, stamp, start):
    check(read(lines(stamp, header=header)), start=start)


def test_times_saved_without_their_seconds(read):
    check(read(lines(lambda t: f"{t:%d/%m/%Y %H:%M}")))


def test_the_order_of_day_and_month_shows_at_midnight_or_is_asked_about(read):
    times = [time - timedelta(days=10) for time in TIMES]
    for pattern in ("%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S"):
        check(read(lines(lambda t, pattern=pattern: t.strftime(pattern), times=times)), start=EPOCH - 864_000)
    one_day = lines(lambda t: f"{t:%d/%m/%Y %H:%M:%S}", times=times)[:100]
    with pytest.raises(NetmonError, match=r"plant.csv: line 2, column 'time': '04/03/2024 23:30:00' .* --dates dmy"):
        read(one_day)
    assert read(one_day, dates="dmy").start == EPOCH - 864_000


@pytest.mark.parametrize("minutes", [1, 60])
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Amsterdam", datetime(2024, 3, 31, 1)),
        ("Europe/Amsterdam", datetime(2024, 10, 27, 1)),
        ("America/Chicago", datetime(2024, 3, 10, 8)),
        ("America/Chicago", datetime(2024, 11, 3, 7)),
    ],
)
def test_a_daylight_saving_change_is_no_gap_and_no_overlap(read, zone, change, minutes):
    utc = [change.replace(tzinfo=UTC) + timedelta(minutes=minutes * (row - 150)) for row in range(300)]
    local = [time.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for time in utc]
    header, *body = lines(times=local)
    long = [
        "time,tag,value",
        *(f"{t},{n},{v}" for t, row in zip(local, VALUES, strict=True) for n, v in zip(NAMES, row, strict=True)),
    ]
    for rows in ([header, *body], [header, *body[::-1]], long):
        check(read(rows), start=local[0].replace(tzinfo=UTC).timestamp(), period=60 * minutes)
        check(read(rows, timezone=zone), start=utc[0].timestamp(), period=60 * minutes)


@pytest.mark.parametrize("stamp", ["1970-01-01 00:00:00", "2099-01-01 00:00:00"])
def test_a_stray_time_is_left_out_with_a_note(read, stamp):
    with pytest.warns(UserWarning, match=stamp[:4]):
        check(read([*CLEAN[:50], f"{stamp},1,2,3", *CLEAN[50:]]))


STEP_BACK = [FIRST + timedelta(minutes=row - 60 * (row > 150)) for row in range(300)]
YEARS_APART = [time + timedelta(days=5000 * (row > 150)) for row, time in enumerate(TIMES)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "is empty"),
        ([HEADER], {}, "no rows of numbers"),
        (["a;b", "1,234;5,678", "2,345;6,789"], {}, "line 2, column 'a': '1,234' .* --decimal comma"),
        (["a;b", "987;5", "1.024;6"], {}, "line 3, column 'a': '1.024' .* --decimal"),
        (lines(number=lambda v: str(v).replace(".", ",")), {}, "more cells than the header"),
        ([*CLEAN[:250], CLEAN[250] + ",5", *CLEAN[251:]], {}, "line 251.* a cell more"),
        ([*CLEAN[:9], f"{TIMES[8]},1.2.3,0,0", *CLEAN[10:]], {}, "line 10, column 'Temp °C': '1.2.3' is not a number"),
        ([*CLEAN[:9], "2024-02-30 00:00:00,1,2,3", *CLEAN[10:]], {}, "line 10, .* is not a time"),
        (["a,b", "1 bar,2", "900 mbar,3"], {}, "mixed units"),
        (["time,a,a,b", *BODY], {}, "more than one column named 'a'"),
        (lines(times=STEP_BACK), {}, "steps back an hour .* --timezone"),
        (lines(times=YEARS_APART), {}, "longest gap is from 2024-03-14T23:55:00"),
        (lines(times=[FIRST] * 300), {}, "--time-column none"),
        (CLEAN, {"period": "0.001ms"}, "longer --period"),
        (CLEAN, {"timezone": "Mars"}, "--timezone 'Mars' is not known"),
        (CLEAN, {"time_column": "when"}, "no column 'when'"),
        (CLEAN, {"columns": ["flwo"]}, "no signal matches 'flwo'"),
        (CLEAN, {"encoding": "ascii"}, "--encoding"),
        (['{"a": 1}', '{"a": 2,}'], {}, "line 2 is not JSON"),
        (["a b", "1" * 50_000 + "x y z" + " " * 50_000 + "y"], {}, "no rows of numbers"),
        (["PAR1 and no more"], {}, "is damaged"),
        (["PK\x03\x04 and no more"], {}, "not a workbook"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, rows, options, message):
    with pytest.raises(NetmonError, match=message):
        read(rows, **options)


def test_the_decimal_option_settles_it(read):
    rows = ["a;b", "1,234;5,678"]
    assert read(rows, decimal="comma").values.tolist() == [[1.234, 5.678]]
    assert read(rows, decimal="point").values.tolist() == [[1234, 5678]]


def test_signals_are_chosen_by_pattern(read):
    check(read(CLEAN, columns=["Temp*", "flow"], exclude=["fl*"]), VALUES[:, :1], names=NAMES[:1])


def test_a_coarser_period_takes_the_nearest_rows(read):
    np.testing.assert_array_equal(read(CLEAN, period="50s").values[:60], VALUES[::5])


def test_several_files_join_by_time_and_by_name(tmp_path):
    frame = pl.DataFrame({"time": TIMES, **dict(zip(NAMES, VALUES.T, strict=True))})
    frame[100:, :3].write_parquet(tmp_path / "later")
    frame[:120, :3].write_csv(tmp_path / "earlier")
    frame.select("time", NAMES[2]).write_excel(tmp_path / "other.xlsx")
    check(netmon.read([tmp_path / name for name in ("later", "earlier", "other.xlsx")]))


def test_separate_runs_with_the_same_times_are_not_mixed(tmp_path):
    for run in (1, 2):
        pl.DataFrame({"time": range(300), "a": run * VALUES[:, 0]}).write_csv(tmp_path / f"{run}.csv")
    paths = sorted(tmp_path.iterdir())
    with pytest.raises(NetmonError, match="separate runs"):
        netmon.read(paths)
    assert netmon.read(paths, time_column="none", exclude=["time"]).values.shape == (600, 1)


def test_nested_json_and_pythons_nan(read):
    rows = [json.dumps({"ts": row, "tank": {"level": value}}) for row, value in enumerate([1.5, float("nan"), 2])]
    check(read(rows), [[1.5], [np.nan], [2]], 0, 1, ("tank.level",))


def test_a_workbook_with_a_cover_sheet_a_title_and_words(tmp_path):
    path, values = tmp_path / "plant.xlsx", VALUES / 7e4
    for sheets in (["Data"], ["Data", "More"]):
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
            book.add_worksheet("Cover").write_column(0, 0, ["Report", 2024])
            for sheet in map(book.add_worksheet, sheets):
                for row, cells in enumerate([["Export"], [], ["time", *NAMES], ["", "°C", "l/s", "Pa"]], 1):
                    sheet.write_row(row, 1, cells)
                for row, time in enumerate(TIMES):
                    sheet.write_row(row + 5, 1, [time, *values[row]])
                sheet.write(255, 2, "I/O Timeout")
                sheet.write_row(306, 1, ["Total", 1, 2, 3])
        if len(sheets) > 1:
            with pytest.raises(NetmonError, match=re.escape("--sheet one of ['Data', 'More']")):
                netmon.read(path)
        recording = netmon.read(path, sheet="More" if len(sheets) > 1 else None)
        assert (recording.names, recording.period, recording.start) == (NAMES, 10, EPOCH)
        np.testing.assert_allclose(recording.values, without((250, 0)) / 7e4, rtol=1e-14)


SHAPES = ["", "1.5", "1,5", "1e999", "nan", "12:30", "2024-01-01", "01/02/03 04:05"]
CELLS = st.sampled_from([*'012,;\t"#- a', *SHAPES, "time", "tag", "value", "quality", "Good"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.lists(CELLS, max_size=4), max_size=8), st.sampled_from(",; "), st.binary(max_size=2))
def test_any_text_is_read_or_refused_in_words(tmp_path_factory, rows, delimiter, tail):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("\n".join(map(delimiter.join, rows)).encode() + tail)
    try:
        recording = netmon.read(path)
    except NetmonError:
        return
    assert recording.values.shape[1] == len(set(recording.names))
    assert recording.period > 0
    assert not np.isinf(recording.values).any()
