import pytest

from netmon.model.duration import format_duration, parse_duration, parse_rows
from netmon.model.errors import NetmonError


@pytest.mark.parametrize(("text", "seconds"), [("500ms", 0.5), ("90", 90), ("1h30m", 5400), ("1.5 min", 90), (2, 2)])
def test_durations_are_read(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0s", "-1", "nan", "inf", "5 parsecs", "1h30"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(NetmonError, match="not a duration above zero"):
        parse_duration(text)


def test_a_span_is_samples_or_a_duration():
    assert (parse_rows("3000", 5), parse_rows(3000, 5), parse_rows("1h", 5)) == (3000, 3000, 720)
    with pytest.raises(NetmonError, match="neither a whole number of samples"):
        parse_rows("2.5", 5)


def test_durations_are_written_in_their_natural_unit():
    assert list(map(format_duration, (0, 0.25, 90, 150, 86_400, 259_200))) == [
        *("0 s", "250 ms", "90 s", "2.5 min", "24 h", "3 d")
    ]
