"""What people know a signal by."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SignalInfo:
    description: str = ""
    unit: str = ""
    area: str = ""
