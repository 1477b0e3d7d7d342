"""The slow work, which the monitor asks for and someone else does."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Literal

from netmon.identify.predictor import NetworkFit, Predictor
from netmon.identify.sseh import fit_network
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.monitor.learning.baseline import Baseline
from netmon.monitor.learning.lesson import Syllabus, learn, restricted


@dataclass(frozen=True, eq=False)
class FitRequest:
    id: int
    recording: Recording
    knowledge: Knowledge
    syllabus: Syllabus | None = None
    earlier: Mapping[str, Predictor] = field(default_factory=dict)  # of the last scheduled fit

    @property
    def purpose(self) -> Literal["baseline", "topology"]:
        return "baseline" if self.syllabus else "topology"


@dataclass(frozen=True, eq=False)
class FitResult:
    id: int
    found: Baseline | NetworkFit


def run_fit(request: FitRequest, executor: Executor | None = None) -> FitResult:
    recording = request.recording
    if request.syllabus:
        return FitResult(request.id, learn(recording, request.knowledge, request.syllabus, executor))
    knowledge = restricted(request.knowledge, recording.names)
    return FitResult(request.id, fit_network(recording, knowledge, executor, earlier=request.earlier))
