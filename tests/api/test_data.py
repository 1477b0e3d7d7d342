import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import netmon
from netmon import NetmonError
from netmon.api.data import as_recording

VALUES = np.random.default_rng(0).normal(size=(40, 2))
VALUES[5] = np.nan
TIMES = pd.date_range("2024-10-27 02:50", periods=40, freq="5min", tz="UTC").tz_convert("Europe/Amsterdam")
FRAME = pd.DataFrame(VALUES, columns=["a", "b"])
NAIVE = TIMES.tz_convert(None).to_numpy(dtype="datetime64[us]")


def test_an_array_is_used_as_it_is_without_polars():
    recording = as_recording(VALUES)
    assert (recording.names, recording.period, recording.start) == (("x1", "x2"), 1, 0)
    assert recording.values is VALUES
    code = "import sys; from netmon.api.data import as_recording as a; a([[1]]); sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_infinite_and_masked_values_are_missing_and_the_callers_data_unchanged():
    given = np.array([[1, np.inf], [-np.inf, 2]])
    for data in (given, np.ma.masked_equal([[1, 9], [9, 2]], 9), pl.DataFrame(given, orient="row")):
        np.testing.assert_array_equal(as_recording(data).values, [[1, np.nan], [np.nan, 2]])
    assert np.isinf(given).sum() == 2


@pytest.mark.parametrize(
    ("frame", "period", "start"),
    [
        (FRAME, 1, 0),
        (FRAME.astype("Float64"), 1, 0),
        (FRAME.astype(object), 1, 0),
        (FRAME.set_index(TIMES), 300, TIMES[0].timestamp()),
        (FRAME.set_index(TIMES.strftime("%Y-%m-%d %H:%M%z")), 300, TIMES[0].timestamp()),
        (FRAME.set_index(TIMES - TIMES[0]), 300, 0),
        (FRAME.set_index(pd.Index(2.0 * np.arange(40), name="time")), 2, 0),
        (FRAME.assign(when=TIMES)[::-1], 300, TIMES[0].timestamp()),
        (FRAME.assign(time=TIMES).melt("time"), 300, TIMES[0].timestamp()),
        (pl.DataFrame({"a": VALUES[:, 0], "b": VALUES[:, 1]}), 1, 0),
        (pl.LazyFrame({"when": NAIVE, "a": VALUES[:, 0], "b": VALUES[:, 1]}), 300, TIMES[0].timestamp()),
    ],
)
def test_a_frames_time_is_honoured(frame, period, start):
    recording = as_recording(frame)
    assert (recording.names, recording.period, recording.start) == (("a", "b"), period, start)
    np.testing.assert_array_equal(recording.values, VALUES)


def test_paths_recordings_and_new_names(tmp_path):
    FRAME.dropna().to_csv(tmp_path / "plant.csv", index=False)
    recording = as_recording([str(tmp_path / "plant.csv")] * 2, names=["p", "q"])
    assert (recording.names, recording.values.shape) == (("p", "q"), (78, 2))
    assert as_recording(recording) is recording


def test_a_tag_list_gives_a_historians_columns_their_live_names(tmp_path):
    (tmp_path / "tags.csv").write_text("name;tag;topic\nlevel;a;plant/lt101\n")
    assert netmon.read(FRAME, tags=tmp_path / "tags.csv").names == ("level", "b")


@pytest.mark.parametrize(
    ("data", "names", "message"),
    [
        (VALUES[:, 0], None, r"not the shape \(40,\)"),
        (np.empty((0, 3)), None, r"not the shape \(0, 3\)"),
        ([[1, 2], [3]], None, "rows of equal length"),
        ([["a", "b"]], None, "real numbers"),
        (VALUES * 1j, None, "complex"),
        (VALUES, ["a"], "1 names for 2 signals"),
        (VALUES.T, ["a", "b"], "transpose"),
        (VALUES, ["a", "a"], "more than one signal is named 'a'"),
        (VALUES, "ab", "must be a list"),
        (pd.DataFrame(VALUES, columns=["a", "a"]), None, "more than one column named 'a'"),
        (pd.DataFrame(), None, "has no rows"),
        ("no/such.csv", None, "no/such.csv: cannot be read: No such file"),
    ],
)
def test_wrong_data_is_explained(data, names, message):
    with pytest.raises(NetmonError, match=message):
        as_recording(data, names)


@pytest.mark.parametrize("options", [{"dates": "dym"}, {"decimal": ","}])
def test_a_misspelt_choice_is_refused(options):
    with pytest.raises(NetmonError, match="must be one of"):
        netmon.read(FRAME, **options)


def test_one_column_needs_no_list():
    assert netmon.read(FRAME.rename(columns={"a": "level"}), columns="level").names == ("level",)
