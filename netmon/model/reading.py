"""One value of one signal, as it arrives."""

from msgspec import Struct


class Reading(Struct, gc=False):
    """A NaN value says that the signal is missing from this time on: bad quality, or a dead device."""

    signal: str
    value: float
    time: float  # epoch seconds: the payload's own stamp, or else the arrival
    stamped: bool = True  # False where `time` is the arrival
    device: str = ""  # whatever stamps it, and lives or dies as one; empty for the signal itself
    on_change: bool = False  # the protocol announces deaths, so the value stands until the next reading
