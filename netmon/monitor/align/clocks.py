"""One plant clock from the stamps of many devices.

The plant's clock is the newest stamp that is close to it. A reading far from it is a stray, and waits for a verdict:

- its device comes back to the plant's clock: the strays were a backlog or a glitch, and keep their stamps;
- its device keeps a steady distance while the plant's clock runs: that distance is the device's offset;
- the plant's clock stands still, or runs away from most devices: it leaps to where most devices are.

Arrival times only help to reach a verdict. They never become a stamped reading's time.
"""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from netmon.model.arrays import Floats

T = TypeVar("T")

MAX_STRAYS = 300_000
_LATEST_TIME = 1e11  # the year 5138
_SAMPLES_TO_JUDGE = 6
_SAMPLES_TO_FOLLOW = 64
_STEPS_TO_LEAP = 3


class _Sample(NamedTuple):
    """A device's newest stamp during one step of the plant's clock."""

    now: float
    arrival: float
    stamp: float


@dataclass(eq=False, slots=True)
class Device(Generic[T]):
    name: str
    offset: float = 0.0  # its stamps less the plant's time
    astray: bool = False  # its last reading was a stray
    trusted: bool = True  # neither: a stamp near the plant's clock needs no judging
    strays: list[tuple[T, float, float]] = field(default_factory=list)  # signal, stamp, value
    samples: list[_Sample] = field(default_factory=list)


class PlantClock(Generic[T]):
    """Hands each reading to `place` with its time on the plant's clock, and tells `leap` before that clock leaps.

    A stray waits for at most `patience` seconds of plant time.
    """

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
        self._holding: dict[Device[T], float] = {}  # the devices with strays, and since when in plant time
        self._stray_count = 0
        self._stall: dict[Device[T], tuple[float, int]] = {}  # since the clock last moved: a time, and steps up to it
        self._left_behind: dict[Device[T], float] = {}  # the devices that keep real time far behind, and their times
        self._stepped_at = self._stalled_at = math.nan  # arrivals

    def device(self, name: str) -> Device[T]:
        return self.devices.setdefault(name, Device(name))

    def correct(self, device: Device[T], offset: float) -> None:
        device.offset, device.trusted = offset if abs(offset) > self.tolerance / 2 else 0.0, False
        device.samples.clear()

    def step(self, time: float, arrival: float, trusted: bool) -> None:
        self.now, self.next_step, self._stepped_at = time, time + self._period / 2, arrival
        self.low, self.high = time - self.tolerance, time + self.tolerance
        self._stall.clear()
        if trusted:
            if self._steps and arrival < self._steps[-1][0]:
                self._steps.clear()
            self._steps.append((arrival, time))
        if self._holding:
            for device in [device for device, since in self._holding.items() if time - since > self._patience]:
                self._release(device)

    def judge(self, device: Device[T], signal: T, stamp: float, value: float, arrival: float) -> None:
        """Takes a reading that is far from the plant's clock, or whose device is not trusted."""
        time = stamp - device.offset
        if not abs(time) < _LATEST_TIME:
            self._dropped["clock"] += 1
            return
        astray = not self.low <= time <= self.high
        if astray != device.astray:
            device.samples.clear()
        device.astray, device.trusted = astray, not astray and not device.offset
        if astray:
            self._hold(device, signal, stamp, value)
            self._measure(device, stamp, arrival)
            if device.strays:
                self._watch_stall(device, time, arrival)
            return
        self._left_behind.pop(device, None)
        self._release(device)
        self._place(signal, time, value)
        # A corrected device moves the clock only when no trusted one does.
        if time >= (self.next_step if device.trusted else self.now + min(2.5 * self._period, self.tolerance / 2)):
            self.step(time, arrival, device.trusted)
        if device.offset:
            self._follow(device, stamp, arrival)

    def release_all(self) -> None:
        """For the end of a stream: takes the strays as they are."""
        if self._holding and math.isnan(self.now):
            self._leap_to_strays([time for time, _ in self._stall.values()], self._stalled_at)
        for device in list(self._holding):
            self._release(device)

    def _hold(self, device: Device[T], signal: T, stamp: float, value: float) -> None:
        if self._stray_count >= MAX_STRAYS:
            self._release(max(self._holding, key=lambda other: len(other.strays)))
        self._holding.setdefault(device, self.now)
        device.strays.append((signal, stamp, value))
        self._stray_count += 1

    def _release(self, device: Device[T]) -> None:
        if self._holding.pop(device, None) is None:
            return
        strays, device.strays = device.strays, []
        self._stray_count -= len(strays)
        for signal, stamp, value in strays:
            if stamp - device.offset <= self.high:
                self._place(signal, stamp - device.offset, value)
            else:
                self._dropped["future"] += 1

    def _sample(self, device: Device[T], stamp: float, arrival: float) -> bool:
        """True where this starts a new sample, so that those before it are complete."""
        if device.samples and device.samples[-1].now == self.now:
            if stamp > device.samples[-1].stamp:
                device.samples[-1] = _Sample(self.now, arrival, stamp)
            return False
        device.samples.append(_Sample(self.now, arrival, stamp))
        return True

    def _leads(self, device: Device[T]) -> Floats:
        """How far the device's stamps were ahead of the plant's time when they arrived. Uses up its samples."""
        nows, arrivals, stamps = np.array(device.samples[:-1]).T
        del device.samples[:-1]
        if len(self._steps) < 2:
            return stamps - nows
        between = np.interp(arrivals, *np.array(self._steps).T)
        return stamps - np.where((nows <= between) & (between <= nows + self.tolerance), between, nows)

    def _measure(self, device: Device[T], stamp: float, arrival: float) -> None:
        if math.isnan(self.now) or not self._sample(device, stamp, arrival):
            return
        first = device.samples[0]
        if len(device.samples) <= _SAMPLES_TO_JUDGE or self.now - first.now < self.tolerance:
            return
        # Delays only ever lower a lead, so the highest is the truest.
        earlier, later = (float(half.max()) for half in np.array_split(self._leads(device), 2))
        if abs(later - earlier) <= min(max(self._period, self.tolerance / 10), self.tolerance / 2):
            self.correct(device, max(earlier, later))
            self._release(device)
            self._side_with_most(arrival)
            return
        self._release(device)
        time, elapsed = stamp - device.offset, arrival - first.arrival
        if time < self.now - self._patience and abs(stamp - first.stamp - elapsed) < 0.2 * elapsed:
            self._left_behind[device] = time
            if 2 * len(self._left_behind) > len(self.devices):
                self._jump(time, arrival)

    def _follow(self, device: Device[T], stamp: float, arrival: float) -> None:
        """A clock that is off also drifts."""
        if self._sample(device, stamp, arrival) and len(device.samples) > _SAMPLES_TO_FOLLOW:
            refereed = self._steps and self._steps[-1][1] >= self.low
            lead = float(np.quantile(self._leads(device), 0.9))
            if refereed and abs(lead - device.offset) > self._period / 4:
                self.correct(device, lead)

    def _watch_stall(self, device: Device[T], time: float, arrival: float) -> None:
        if not self._stall:
            self._stalled_at = arrival
        last, steps = self._stall.get(device, (math.nan, 0))
        if abs(time - last) < self._period / 2:
            return
        behind = time < self.now
        steps = steps + 1 if behind == (last < self.now) else 1
        self._stall[device] = (time, steps)
        if steps < _STEPS_TO_LEAP:
            return
        if behind:  # old readings are mostly a backlog, so only a long run of nothing else turns the clock back
            sure = time < self.now - self._patience and abs(arrival - self._stalled_at) >= 2 * self.tolerance
        else:
            sure = 2 * len(self._stall) > len(self.devices) or not abs(arrival - self._stepped_at) < self.tolerance
        if sure:
            running = [last for last, steps in self._stall.values() if steps > 1 and behind == (last < self.now)]
            self._leap_to_strays(running, arrival)

    def _leap_to_strays(self, times: list[float], arrival: float) -> None:
        newest = {device: device.strays[-1][1] - device.offset for device in self._holding}
        self._jump(self._consensus(times, arrival), arrival)
        for device, time in newest.items():
            if self.low <= time <= self.high:
                self._release(device)

    def _side_with_most(self, arrival: float) -> None:
        """Moves the plant's clock to that of most devices, if it has been following the odd one out."""
        shift = self._consensus([device.offset for device in self.devices.values()], arrival - self.now)
        if abs(shift) > self.tolerance:
            self._jump(self.now + shift, arrival)
            for device in self.devices.values():
                self.correct(device, device.offset - shift)

    def _jump(self, time: float, arrival: float) -> None:
        self._leap(time)
        self._steps.clear()
        self._left_behind.clear()
        self._holding = dict.fromkeys(self._holding, time)
        for device in self.devices.values():
            device.samples.clear()
        self.step(time, arrival, trusted=False)

    def _consensus(self, times: list[float], tiebreak: float) -> float:
        """The time that most others agree with; among equals, the nearest to `tiebreak`."""
        ordered = np.sort(times)
        below, above = np.searchsorted(ordered, [ordered - self.tolerance, ordered + self.tolerance])
        best = ordered[above - below == (above - below).max()]
        return float(best[np.abs(best - tiebreak).argmin()])
