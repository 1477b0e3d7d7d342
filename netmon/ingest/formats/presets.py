"""The built-in formats that are nothing but paths."""

from typing import Any

from netmon.ingest.formats.paths import PathFormat, PathReader


def _preset(**paths: Any) -> PathReader:
    return PathReader(PathFormat(**paths))


# The outer timestamp is the time of sending.
KEPWARE = _preset(each="values", name="id", value="v", time=["t", "$.timestamp"], quality="q", good=[True, 1, 192])
NEURON_VALUES = _preset(device=["node", "group"], value="values", time="timestamp", failed="errors")
NEURON_TAGS = _preset(each="tags", device=["$.node", "$.group"], name="name", value="value", time="$.timestamp")
TELEGRAF = _preset(device="name", name="tags", value="fields", time="timestamp")
TELEGRAF_BATCH = _preset(each="metrics", device="name", name="tags", value="fields", time="timestamp")
THINGSBOARD_DEVICE = _preset(value=["values", ""], time="ts")
THINGSBOARD_GATEWAY = _preset(each="*", value=["values", ""], time="ts")
UMH = _preset(time="timestamp_ms")
