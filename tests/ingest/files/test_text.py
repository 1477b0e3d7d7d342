import pytest

from netmon.ingest.files import text
from netmon.ingest.files.text import as_utf8

HEADERS = ["t,level °C", "Zeit,Füllstand,m³/h", "t,ºC,±x,µS/cm", "t,température,débit", "t,°,²", "t,\x1b[2J,°C"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("rows", [3, 800])
@pytest.mark.parametrize("header", HEADERS)
def test_a_few_odd_letters_above_numbers_are_read_as_written(header, rows, encoding):
    text = "\n".join([header, *(f"{row},1.5{row},2.25" for row in range(rows))])
    assert as_utf8(text.encode(encoding)).decode("utf-8-sig") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("odd_line", [0, 300])
def test_a_long_text_is_read_whole_wherever_its_one_odd_character_lies(encoding, odd_line, monkeypatch):
    monkeypatch.setattr(text, "PREVIEW_BYTES", 1000)
    lines = ["1.5,2.5"] * 400
    lines[odd_line] = "°C,gestört"
    assert text.as_utf8("\n".join(lines).encode(encoding)).decode("utf-8-sig").splitlines() == lines
