import pytest
from pydantic import ValidationError

from netmon.ingest.decoder import Decoder
from netmon.ingest.signals import SignalSettings
from netmon.ingest.tags import read_tags
from netmon.model.errors import NetmonError
from netmon.model.signal import SignalInfo
from tests.support.payloads import decode

TOPICS = ["p/a/temp", "p/b/temp", "p/b/x[1]", "q/rssi"]
TAGS = "Tag,Topic,Description,Unit,Area\nTI-1,p/a/temp,Kühler outlet température,°C,Süd\nFI-2,p/b/x[1],,m³/h,\n"


def catalog(**settings):
    decoder = Decoder(SignalSettings(**settings))
    for topic in TOPICS:
        decode(topic, "1", decoder)
    return decoder.catalog


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({}, TOPICS),
        ({"include": "p/*", "exclude": ["*/x[1]"]}, ["p/a/temp", "p/b/temp"]),
        ({"include": ["q/rssi", "*/a/*"]}, ["p/a/temp", "q/rssi"]),
        ({"rename": {"p/*/temp": "T-*", "p/b/temp": "TB", "*/*": "*.*"}}, ["T-a", "TB", "p.b/x[1]", "q.rssi"]),
        ({"rename": {"p/*/temp": "T-*"}, "include": "T-*", "exclude": "p/b/*"}, ["T-a"]),
    ],
)
def test_patterns_choose_and_rename(settings, names):
    assert list(catalog(**settings).names) == names


def test_a_rename_that_could_merge_signals_is_refused():
    with pytest.raises(ValidationError, match="merge"):
        SignalSettings(rename={"p/*/temp": "temp"})


def test_the_tag_list_names_and_describes_and_patterns_fill_in_the_areas(tmp_path):
    (path := tmp_path / "tags.csv").write_text(TAGS, "utf-8")
    found = catalog(tag_list=path, areas={"north": ["p/*", "?I-*", "TI-*", "FI-*"]})
    assert list(found.names) == ["TI-1", "p/b/temp", "FI-2", "q/rssi"]
    assert found.info("TI-1") == SignalInfo("Kühler outlet température", "°C", "Süd")
    assert [found.info(name).area for name in found.names] == ["Süd", "north", "north", ""]


def test_a_renamed_transmitter_stays_the_same_signal(tmp_path):
    (path := tmp_path / "tags.csv").write_text("name,tag,topic,unit\n,TI-1,p/a/temp,K\nTI-1,TI-9,p/b/temp,\n")
    found = catalog(tag_list=path, include="TI-*")
    assert list(found.names) == ["TI-1"]
    assert found.tags.signal("TI-9") == found.tags.signal("TI-1") == "TI-1"
    assert found.info("TI-1").unit == "K"


@pytest.mark.parametrize(
    "saved",
    [
        TAGS.encode("utf-8-sig"),
        TAGS.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        TAGS.replace(",", "\t").encode("utf-16"),
        ("Tag list,,,,\n\n" + TAGS.replace("Tag,", " Tag Name ,") + ",,,,\n").encode(),
    ],
)
def test_a_tag_list_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    (clean := tmp_path / "clean.csv").write_text(TAGS, "utf-8")
    (path := tmp_path / "tags.csv").write_bytes(saved)
    assert read_tags(path) == read_tags(clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b\n1,2\n", "no header"), ("tag,topic\nA,p/a\nB,p/a\n", "'p/a' stands for both 'A' and 'B'")],
)
def test_an_unusable_tag_list_is_refused(tmp_path, text, message):
    (path := tmp_path / "tags.csv").write_text(text)
    with pytest.raises(NetmonError, match=message):
        read_tags(path)
