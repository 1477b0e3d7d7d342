"""The slow work, which the monitor asks for and someone else does."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Literal

from netmon.identify.sseh import fit_network
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.topology import Topology
from netmon.monitor.learning.baseline import Baseline
from netmon.monitor.learning.lesson import Syllabus, learn, restricted


@dataclass(frozen=True, eq=False)
class FitRequest:
    id: int
    recording: Recording
    knowledge: Knowledge
    syllabus: Syllabus | None = None

    @property
    def purpose(self) -> Literal["baseline", "topology"]:
        return "baseline" if self.syllabus else "topology"


@dataclass(frozen=True, eq=False)
class FitResult:
    id: int
    found: Baseline | Topology


def run_fit(request: FitRequest, executor: Executor | None = None) -> FitResult:
    recording = request.recording
    if request.syllabus:
        return FitResult(request.id, learn(recording, request.knowledge, request.syllabus, executor))
    return FitResult(
        request.id, fit_network(recording, restricted(request.knowledge, recording.names), executor).topology
    )
