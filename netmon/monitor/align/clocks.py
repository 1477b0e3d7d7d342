"""One plant clock from the stamps of many devices.

The plant's clock is the newest stamp that is close to it. A reading far from it is a stray, and waits for a verdict:

- its device comes back to the plant's clock: the strays were a backlog or a glitch, and keep their stamps;
- its device keeps a steady distance while the plant's clock runs: that distance is the device's offset;
- the plant's clock stands still while the strays run on: the plant's clock leaps to where most devices are.

Arrival times only help to reach a verdict. They never become a stamped reading's time.
"""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")

MAX_STRAYS = 300_000
_SAMPLES_TO_JUDGE = 6
_SAMPLES_TO_FOLLOW = 64
_STEPS_TO_LEAP = 3


@dataclass(eq=False, slots=True)
class Device(Generic[T]):
    name: str
    offset: float = 0.0  # its stamps less the plant's time
    trusted: bool = True  # no offset and no strays
    strays: list[tuple[T, float, float]] = field(default_factory=list)  # signal, stamp, value
    straying_since: float = math.nan  # plant time
    samples: list[tuple[float, float, float]] = field(default_factory=list)  # plant time, arrival, newest stamp


class PlantClock(Generic[T]):
    """Hands each reading to `place` with its time on the plant's clock, and tells `leap` before that clock leaps."""

    def __init__(
        self,
        period: float,
        patience: float,
        place: Callable[[T, float, float], None],
        leap: Callable[[float], None],
        dropped: Counter[str],
    ) -> None:
        self.tolerance = min(max(15.0, 2 * period), 1000 * period)
        self.now = self.low = self.high = self.next_step = math.nan
        self.devices: dict[str, Device[T]] = {}
        self._period, self._patience = period, patience
        self._place, self._leap, self._dropped = place, leap, dropped
        self._steps: deque[tuple[float, float]] = deque(maxlen=512)  # arrival and time, by trusted devices only
        self._straying: dict[Device[T], None] = {}
        self._stray_count = 0
        self._stepped_at = math.nan
        self._stall: dict[Device[T], tuple[float, int]] = {}  # since the clock last moved: a stamp, and steps up to it
        self._stalled_at = math.nan

    def device(self, name: str) -> Device[T]:
        return self.devices.setdefault(name, Device(name))

    def set(self, time: float) -> None:
        self.now, self.next_step = time, time + self._period / 2
        self.low, self.high = time - self.tolerance, time + self.tolerance
        self._stall.clear()

    def step(self, time: float, arrival: float, trusted: bool) -> None:
        self.set(time)
        self._stepped_at = arrival
        if trusted:
            if self._steps and arrival < self._steps[-1][0]:
                self._steps.clear()
            self._steps.append((arrival, time))
        for device in [device for device in self._straying if time - device.straying_since > self._patience]:
            self._release(device)

    def judge(self, device: Device[T], signal: T, stamp: float, value: float, arrival: float) -> None:
        """Takes a reading that is far from the plant's clock, or whose device is not trusted."""
        time = stamp - device.offset
        if self.low <= time <= self.high:
            if device.strays or not device.offset:
                device.samples.clear()
            self._release(device)
            device.trusted = not device.offset
            self._place(signal, time, value)
            if device.offset:
                self._follow(device, stamp, arrival)
            elif time >= self.next_step:
                self.step(time, arrival, trusted=True)
            # A corrected device moves the clock only when no trusted one does.
            if time >= self.now + self.tolerance / 2 or time >= self.now + 2.5 * self._period:
                self.step(time, arrival, trusted=False)
            return
        if not abs(time) < 1e11:
            self._dropped["clock"] += 1
            return
        if self._stray_count >= MAX_STRAYS:
            self._release(max(self._straying, key=lambda other: len(other.strays)))
        if not device.strays:
            if (
                device.offset
                and device.samples
                and abs(device.samples[-1][2] - device.samples[-1][0] - device.offset) <= self.tolerance
            ):
                device.samples.clear()
            device.straying_since, device.trusted, self._straying[device] = self.now, False, None
        device.strays.append((signal, stamp, value))
        self._stray_count += 1
        self._measure(device, stamp, arrival)
        if device.strays:
            self._watch_stall(device, time, arrival)

    def release_all(self) -> None:
        """For the end of a stream: takes the strays as they are."""
        if math.isnan(self.now) and self._straying:
            self._leap_to_most(arrival=0.0)
        for device in list(self._straying):
            self._release(device)

    def _release(self, device: Device[T]) -> None:
        strays, device.strays = device.strays, []
        self._straying.pop(device, None)
        self._stray_count -= len(strays)
        for signal, stamp, value in strays:
            if stamp - device.offset <= self.high:
                self._place(signal, stamp - device.offset, value)
            else:
                self._dropped["future"] += 1

    def _sample(self, device: Device[T], stamp: float, arrival: float) -> bool:
        """Notes the device's newest stamp at each step of the plant's clock; true at the first of a step."""
        if device.samples and device.samples[-1][0] == self.now:
            if stamp > device.samples[-1][2]:
                device.samples[-1] = (self.now, arrival, stamp)
            return False
        device.samples.append((self.now, arrival, stamp))
        return True

    def _leads(self, device: Device[T]) -> np.ndarray:
        """How far the device's stamps were ahead of the plant's time when they arrived. Uses up its samples."""
        # The newest sample is left out: the rest of its message is still to come.
        (nows, arrivals, stamps), device.samples = np.array(device.samples[:-1]).T, device.samples[-1:]
        if len(self._steps) < 2:
            return stamps - nows
        between = np.interp(arrivals, *np.array(self._steps).T)
        return stamps - np.where((nows <= between) & (between <= nows + self.tolerance), between, nows)

    def _measure(self, device: Device[T], stamp: float, arrival: float) -> None:
        if math.isnan(self.now) or not self._sample(device, stamp, arrival):
            return
        if len(device.samples) <= _SAMPLES_TO_JUDGE or self.now - device.samples[0][0] < self.tolerance:
            return
        # Delays only ever lower a lead, so the highest is the truest.
        earlier, later = (half.max() for half in np.array_split(self._leads(device), 2))
        steady = abs(later - earlier) <= max(self._period, self.tolerance / 10)
        if steady:
            self._correct(device, float(max(earlier, later)))
        self._release(device)
        if steady:
            self._side_with_most(arrival)

    def _follow(self, device: Device[T], stamp: float, arrival: float) -> None:
        """A clock that is off also drifts."""
        if self._sample(device, stamp, arrival) and len(device.samples) > _SAMPLES_TO_FOLLOW:
            refereed = self._steps and self._steps[-1][1] >= self.low
            lead = float(np.quantile(self._leads(device), 0.9))
            if refereed and abs(lead - device.offset) > self._period / 4:
                self._correct(device, lead)

    def _correct(self, device: Device[T], offset: float) -> None:
        device.offset = offset if abs(offset) > self.tolerance / 2 else 0.0
        device.trusted = not device.offset and not device.strays
        device.samples.clear()

    def _watch_stall(self, device: Device[T], time: float, arrival: float) -> None:
        if not self._stall:
            self._stalled_at = arrival
        last, steps = self._stall.get(device, (-math.inf, 0))
        if abs(time - last) < self._period / 2:
            return
        self._stall[device] = (time, steps + 1)
        if steps + 1 < _STEPS_TO_LEAP:
            return
        if (
            time < self.now
        ):  # old readings are mostly a backlog, so only a long run of nothing else turns the clock back
            sure = abs(arrival - self._stalled_at) >= 2 * self.tolerance
        else:
            sure = 2 * len(self._stall) > len(self.devices) or not abs(arrival - self._stepped_at) < self.tolerance
        if sure:
            self._leap_to_most(arrival)

    def _leap_to_most(self, arrival: float) -> None:
        newest = {device: device.strays[-1][1] - device.offset for device in self._straying}
        running = [time for device, time in newest.items() if self._stall.get(device, (0, 0))[1] > 1]
        self._jump(self._consensus(running or list(newest.values()), arrival), arrival)
        for device, time in newest.items():
            if self.low <= time <= self.high:
                self._release(device)

    def _side_with_most(self, arrival: float) -> None:
        """Moves the plant's clock to that of most devices, if it has been following the odd one out."""
        shift = self._consensus([device.offset for device in self.devices.values()], arrival - self.now)
        if abs(shift) > self.tolerance:
            self._jump(self.now + shift, arrival)
            for device in self.devices.values():
                self._correct(device, device.offset - shift)

    def _jump(self, time: float, arrival: float) -> None:
        self._leap(time)
        self._steps.clear()
        for device in self.devices.values():
            device.samples.clear()
            device.straying_since = time
        self.step(time, arrival, trusted=False)

    def _consensus(self, times: list[float], tiebreak: float) -> float:
        """The time that most others agree with; among equals, the nearest to `tiebreak`."""
        ordered = np.sort(times)
        support = np.searchsorted(ordered, ordered + self.tolerance) - np.searchsorted(
            ordered, ordered - self.tolerance
        )
        best = ordered[support == support.max()]
        return float(best[np.abs(best - tiebreak).argmin()])
