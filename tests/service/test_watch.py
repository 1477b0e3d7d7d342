from itertools import pairwise

import numpy as np

from netmon.model.recording import Recording
from netmon.monitor.config import MonitorConfig
from netmon.monitor.fits import run_fit
from netmon.monitor.monitor import Monitor
from netmon.service import store
from netmon.service.packing import pack, unpack
from netmon.service.watch import Outcome, Plant, Watch, store_baseline


def configure(period):
    return MonitorConfig(period, learn=1000, window=300, every=None)


def test_saves_stay_small_level_off_and_bring_the_window_back(tanks):
    watch, stored, written, sizes = Watch(configure, None, {}), {}, [], []
    values = tanks.run(30_000)
    for start, end in pairwise(range(0, len(values) + 1, 100)):
        width = 4 if start < 20_000 else 5  # a signal joins late
        outcomes = [Outcome(request, run_fit(request)) for request in watch.requests()]
        watch.advance([Recording(tanks.names[:width], values[start:end, :width], 2.0, 1e9 + 2 * start)], outcomes)
        changes = watch.unsaved_parts()
        stored = {name: part for name, part in (stored | changes).items() if part is not None}
        written.append(len(pack(changes)))
        sizes.append(len(stored))
    assert np.median(written[-50:]) < 2 * values[:100].nbytes
    assert sizes[-1] < max(sizes) < 150
    assert not watch.unsaved_parts()

    stored = unpack(pack(stored))
    restored = Watch(configure, Plant.stored_in(stored).period, stored)
    assert restored.snapshot.time == watch.snapshot.time
    for name in tanks.names:
        np.testing.assert_array_equal(restored.trend(name).values, watch.trend(name).values)


def test_a_baseline_learned_elsewhere_becomes_the_folders_state(tanks, tmp_path):
    monitor = Monitor(configure(2.0))
    monitor.feed(Recording(tanks.names, tanks.run(1500), 2.0))
    monitor.deliver(run_fit(*monitor.take_requests()))
    assert store_baseline(tmp_path, monitor) is None
    parts = store.read(tmp_path / "state.db").parts
    assert Plant.stored_in(parts) == Plant(2.0, list(tanks.names))
    assert Watch(configure, 2.0, parts).snapshot.baseline.links
