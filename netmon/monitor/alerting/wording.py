"""The sentences that an operator reads."""

from collections.abc import Iterable
from datetime import UTC, datetime

from netmon.model.duration import FIRST_DATE, format_duration
from netmon.monitor.alerting.health import Ailment
from netmon.monitor.changes.look import Outcome

LAST_MOMENT = 2.5e11  # the calendar ends soon after


def count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def moment(time: float, period: float) -> str:
    if not FIRST_DATE < time < LAST_MOMENT:
        return f"row {time:.0f}" if period == 1 else f"{format_duration(max(time, 0))} from the start"
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S UTC" if period < 60 else "%Y-%m-%d %H:%M UTC")


def link_alert(
    source: str, target: str, outcome: Outcome, size: float, of_speed: bool, since: str, confidence: float
) -> str:
    if outcome == "lost":
        what = f"{target} has stopped following {source}"
    elif outcome == "appeared":
        what = f"{target} has begun to follow {source}"
    elif of_speed:
        what = f"{target} follows {source} more {'slowly' if size > 0 else 'quickly'} than it did"
    elif size < -1.3:
        what = f"{target} follows {source} in the opposite direction"
    else:
        what = f"{target} follows {source} with {max(0.0, round(1 + size, 1)):.0%} of its usual gain"
    return f"{what}, since about {since} ({min(confidence, 0.99):.0%} sure)."


def link_return(source: str, target: str, was: str, since: str) -> str:
    what = f"no longer follows {source}" if was == "link_appeared" else f"follows {source} again as it used to"
    return f"{target} {what}, since about {since}."


def signal_alert(name: str, ailment: Ailment, value: float, since: str) -> str:
    if ailment == "stale":
        return f"{name} has sent no reading since {since}."
    if ailment == "erratic":
        return f"{name} has been swinging far more than it ever did, since about {since}."
    if ailment == "saturated":
        return f"{name} has stood at {value:.6g}, at or past the end of its usual range, since {since}."
    return f"{name} has stood at {value:.6g} since {since}: a frozen sensor, or a loop left in manual."


def other_name(name: str, newcomers: Iterable[str]) -> str:
    """A historian's names often lack the prefix that the broker's have."""
    alike = min((new for new in newcomers if new.endswith(f"/{name}") or name.endswith(f"/{new}")), default=None)
    return f" If it now comes as {alike}, give it its learned name under [signals.rename]." if alike else ""


def signal_return(name: str, was: str) -> str:
    what = {"signal_stale": "is sending readings", "signal_erratic": "is calm"}.get(was, "is moving")
    return f"{name} {what} again."


def coverage(watched: int, links: int) -> str:
    return f"The loss of {watched} of the {links} links would now be noticed."
