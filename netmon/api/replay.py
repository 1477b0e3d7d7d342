"""The alerts that a recording would have raised."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from netmon.api.data import Data, as_recording
from netmon.identify.signals import check_names
from netmon.model.duration import parse_rows
from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.model.knowledge import Knowledge, Pair
from netmon.model.recording import Recording
from netmon.model.signal import SignalInfo
from netmon.monitor.config import Gate, MonitorConfig, parse_budget
from netmon.monitor.fits import run_fit
from netmon.monitor.monitor import Monitor

_READINGS_AT_ONCE = 120_000


def replay(
    data: Data,
    names: Sequence[str] | None = None,
    inputs: Iterable[str] = (),
    learn: int | str | None = 3000,
    *,
    window: int | str = MonitorConfig.window,
    budget: float | str = MonitorConfig.budget,
    gates: Iterable[Gate] = (),
    required: Iterable[Pair] = (),
    forbidden: Iterable[Pair] = (),
    signals: Mapping[str, SignalInfo] | None = None,
) -> list[Event]:
    """Learn from the first `learn` rows, watch the rest as the daemon would, and give the events.

    `learn` is a number of rows, a duration such as "2h", or None to learn until the evidence suffices. `budget` is how
    many rows may pass for each false alert, or words such as "one a month". `window` is the daemon's, which bounds
    how long learning and firming up may take.
    """
    recording = as_recording(data, names)
    config = MonitorConfig(
        period=recording.period,
        learn=None if learn is None else parse_rows(learn, recording.period),
        window=parse_rows(window, recording.period),
        every=None,
        budget=parse_budget(budget, recording.period),
        knowledge=Knowledge.stated(inputs, None, required, forbidden),
        signals=signals or {},
        gates=tuple(gates),
    )
    return [event for _, events in run_through(Monitor(config), recording) for event in events]


def run_through(monitor: Monitor, recording: Recording, steps: int = 1) -> Iterator[tuple[int, list[Event]]]:
    """Feed a whole recording in at least `steps` blocks. After each, gives the rows done and their events."""
    config, rows = monitor.config, len(recording.values)
    gated = {name for gate in config.gates for name in (gate.signal, *(end for link in gate.links for end in link))}
    check_names(recording.names, replace(config.knowledge, inputs=config.knowledge.inputs | gated))
    if config.learn and config.learn >= rows:
        raise NetmonError(f"learning would take {config.learn} rows of the {rows} that there are; ask for fewer")
    size = max(1, min(max(_READINGS_AT_ONCE // len(recording.names), 1024), -(-rows // steps)))
    for start in range(0, rows, size):
        block = replace(recording, values=recording.values[start : start + size], start=recording.time_of(start))
        events = monitor.feed(block)
        while requests := monitor.take_requests():
            events += [event for request in requests for event in monitor.deliver(run_fit(request))]
        yield start + len(block.values), events
    if not monitor.watching and (learning := monitor.snapshot().learning):
        raise NetmonError(f"the recording ends before learning does, which waits for {learning.waiting_for}")
