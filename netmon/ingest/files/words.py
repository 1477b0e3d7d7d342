"""The words and shapes by which columns and cells are recognised."""

import re


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


STATES = {
    **dict.fromkeys(("true", "on", "yes", "open", "opened", "running", "run", "active", "wahr", "vrai", "waar"), 1.0),
    **dict.fromkeys(("false", "off", "no", "closed", "stopped", "stop", "inactive", "falsch", "faux", "onwaar"), 0.0),
}
BAD = _any_of(
    r"bad.*|i/o timeout|no data|comm fail|shutdown|pt created|calc failed|#?n/?a|#.+[!?]|nan|null|none|[-?*]+"
)
GOOD = _any_of(r"good.*|ok|true|valid|g")
CODE = _any_of(r"[0-9]{1,10}|0x[0-9a-f]{1,8}")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)|//")
SUMMARY = _any_of(r"(grand )?(totals?|sum(me)?|average|avg|mean|min(imum)?|max(imum)?|count|std\.? ?dev)\b.*")
COUNTER = _any_of(r"|#|index|idx|row|no\.?|nr\.?|id|sample|record|line|unnamed: 0|__index_level_0__")
TAG = _any_of(r"_?((tag|point|signal|item|sensor|variable|metric|channel|field)[ _.]?(name|id|path)?|name|topic)")
VALUE = _any_of(r"_?((numeric|float|tag)?[ _]?value|val|v|reading|wert|valeur|valor)")
QUALITY = _any_of(r"(.*[ _./:])?(opc)?(quality|status|q|qc)([ _]?code)?")
UNIT = _any_of(
    r"[\[(].*[\])]|units?|-|%.*|°.?|deg ?[cf]|\w{1,4}[²³]?/\w{1,4}[²³]?|[kmµc]?(m[23²³]?|l|g|pa|bar[ag]?|w|v|hz|s)"
    r"|psi[ag]?|rpm|ppm|gpm|ph|min|sec|ft|amps?"
)
_TIME_NAME = _any_of(
    r"[_#]? ?(?:(?:local|utc|sample|event|source|elapsed|unix|epoch)[ _]?)?"
    r"(?:date[ _/&-]*time|time[ _]?stamp|time|date|t_stamp|ts|(?-i:t)|epoch|elapsed|seconds"
    r"|zeit(?:stempel)?|uhrzeit|datum|temps|heure|horodatage|fecha|hora|tijd)"
    r"(?:[ _]*[(\[](?P<bracketed>[^\])]*)[\])]|[ _/]+(?:in )?(?P<plain>utc|local|[mµun]?s|sec(?:ond)?s?|min(?:ute)?s?|h|hours?|days?))?"
)
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "mil": 1e-3, "min": 60, "h": 3600, "d": 86_400, "s": 1}

# These are for polars as well as Python, so they keep to the syntax that both know.
CLOCK = r"(?P<hour>\d{1,4})(?:[:.h](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?))?(?:[.,:](?P<fraction>\d+))?)?\s*(?P<half>[ap])?(?:\.? ?m\.?)?"
STAMP = (
    r"(?:[a-z]{2,9}\.?,? )??(?P<a>\d{1,4}|[a-zäéû]{3,9})(?P<mark>[-/. ]) ?(?P<b>\d\d?|[a-zäéû]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    rf"(?P<c>\d{{1,4}})\.?(?:(?:[t_]|,?\s+(?:at |- )?){CLOCK})?"
    r"\s*(?P<zone>z|utc|gmt|[a-z]{1,3}t)?\s*(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?(?:\[.*\])?"
)
_STAMP = _any_of(rf"{STAMP}|\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?|\d{{8}}T\d{{6}}.*")
_GROUPED = re.compile(r"\d{1,3}([., ])\d{3}\1\d{3}.*")
_VALUE = re.compile(r"""['="(]*[-+−]? ?[.,]?\d[\d.,'’ \u00a0\u202f]*([eE][-+]?\d+)?[-")]?( ?[%°]\w?| [^\d\s]\S*)?""")


def is_stamp(cell: str) -> bool:
    return bool(_STAMP.fullmatch(cell)) and not _GROUPED.fullmatch(cell)


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell)) or cell.lower() in STATES


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name))


def time_unit(name: str) -> float | None:
    """Seconds in the unit that a time column's name gives, as in `Time (min)`."""
    match = _TIME_NAME.fullmatch(name)
    unit = (match["bracketed"] or match["plain"] or "").lower() if match else ""
    return next((seconds for start, seconds in _SECONDS_IN.items() if unit.startswith(start)), None)
