"""The words and shapes by which columns and cells are recognised."""

import re
import unicodedata
from collections.abc import Sequence


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


LONGEST_CELL = 80  # characters of a number or a time; the patterns would be slow on far longer text

# In English, German, Dutch, French, Spanish and Italian.
_ON = (
    "true on yes open opened running run active",
    "wahr ein an ja auf offen geöffnet läuft aktiv",
    "waar aan draait",
    "vrai marche oui ouvert ouverte",
    "verdadero encendido marcha sí abierto abierta",
    "vero acceso marcia sì aperto aperta",
)
_OFF = (
    "false off no closed stopped stop inactive",
    "falsch aus nein zu geschlossen steht gestoppt inaktiv",
    "onwaar uit nee dicht gesloten gestopt",
    "faux arrêt non fermé fermée",
    "falso apagado paro parado cerrado cerrada",
    "spento arresto fermo chiuso chiusa",
)
STATES = {word: value for value, lines in ((1.0, _ON), (0.0, _OFF)) for line in lines for word in line.split()}
BAD = _any_of(
    r"bad.*|i/o timeout|no data|comm fail|shutdown|pt created|calc failed|#?n/?a|#.+[!?]|nan|null|none|[-?*]+"
)
GOOD = _any_of(r"good.*|ok|true|valid|g")
CODE = _any_of(r"[0-9]{1,10}|0x[0-9a-f]{1,8}")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)|//|```")
COUNTER = _any_of(r"|#|index|idx|row|no\.?|nr\.?|id|sample|record|line|unnamed: 0|__index_level_0__")
TAG = _any_of(
    r"_?((tag|point|signal|item|sensor|var|variable|metric|channel|field|device)[ _.]?(name|id|path)?|name|topic)"
)
VALUE = _any_of(r"_?((numeric|float|tag|var)?[ _]?value|val|v|reading|wert|valeur|valor)")
QUALITY = _any_of(r"(.*[ _./:])?(opc)?(quality|status|validity|dataintegrity|q|qc)([ _]?code)?")
UNIT = _any_of(
    r"[\[(].*[\])]|units?|-|%.*|°.?|deg ?[cf]|\w{1,4}[²³]?/\w{1,4}[²³]?|[kmµc]?(m[23²³]?|l|g|pa|bar[ag]?|w|v|hz|s)"
    r"|psi[ag]?|rpm|ppm|gpm|ph|min|sec|ft|amps?"
)
_TIME_NAME = _any_of(
    r"[_#]? ?(?:(?:local|utc|sample|event|source|elapsed|unix|epoch)[ _]?)?"
    r"(?:date[ _/&-]*time|time[ _]?stamp|time|date|t_stamp|ts|(?-i:t)|epoch|elapsed|seconds"
    r"|zeit(?:stempel)?|uhrzeit|datum|temps|heure|horodatage|fecha|hora|tijd)"
    r"(?:[ _]*[(\[](?P<bracketed>[^\])]*)[\])]"
    r"|[ _/]+(?:in )?(?P<plain>utc|local|[mµun]?s|sec(?:ond)?s?|min(?:ute)?s?|h|hours?|days?))?"
)
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "mil": 1e-3, "min": 60, "h": 3600, "d": 86_400, "s": 1}

# These are for polars as well as Python, so they keep to the syntax that both know.
CLOCK = (
    r"(?P<hour>\d{1,4})(?:[:.h](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?))?(?:[.,:](?P<fraction>\d+))?)?"
    r"\s*(?:(?P<half>[ap])\.? ?m\.?)?"
)
STAMP = (
    r"(?:[a-z]{2,9}\.?,? )??(?P<a>\d{1,4}|[a-zäéû]{3,9})(?P<mark>[-/. ]) ?"
    r"(?P<b>\d\d?|[a-zäéû]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    rf"(?P<c>\d{{1,4}})\.?(?:(?:[t_]|,?\s+(?:at |- )?){CLOCK})?"
    r"\s*(?P<zone>z|utc|gmt|[a-z]{1,3}t)?\s*"
    r"(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?(?:\[.*\])?"
)
_STAMP = _any_of(rf"{STAMP}|\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?|\d{{8}}T\d{{6}}.*")
_GROUPED = re.compile(r"\d{1,3}([., ])\d{3}\1\d{3}.*")
_VALUE = re.compile(r"""['="(]*[-+−]? ?[.,]?\d[\d.,'’ \u00a0\u202f]*([eE][-+]?\d+)?[-")]?( ?[%°]\w?| [^\d\s]\S*)?""")


def as_name(cell: str) -> str:
    """With plain single spaces, and accents written one way."""
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def is_stamp(cell: str) -> bool:
    return len(cell) <= LONGEST_CELL and bool(_STAMP.fullmatch(cell)) and not _GROUPED.fullmatch(cell)


def is_value(cell: str) -> bool:
    return len(cell) <= LONGEST_CELL and (bool(_VALUE.fullmatch(cell)) or cell.lower() in STATES)


def may_count_thousands(cells: Sequence[str]) -> bool:
    """Whether a column is like 987, 1.024: whole hundreds beside numbers that all have three digits after a point."""
    pointed = [cell for cell in cells if "." in cell]
    grouped = pointed and all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed)
    return bool(grouped) and any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name))


def time_unit(name: str) -> float | None:
    """Seconds in the unit that a time column's name gives, as in `Time (min)`."""
    match = _TIME_NAME.fullmatch(name)
    unit = (match["bracketed"] or match["plain"] or "").lower() if match else ""
    return next((seconds for start, seconds in _SECONDS_IN.items() if unit.startswith(start)), None)
