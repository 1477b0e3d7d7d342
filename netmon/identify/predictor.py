"""What a fit gives: the topology for people, and each signal's predictor for the change tests."""

from collections.abc import Mapping
from dataclasses import dataclass

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Floats
from netmon.model.topology import Topology


@dataclass(frozen=True, eq=False)
class Term:
    """One signal's part in a prediction: `weights @ basis.features(signal)`, in the data's units."""

    source: str
    same_row: bool  # the signal is taken one row on, so that the first column is its present value
    weights: Floats
    prior: Floats  # the weights' prior covariance
    reported: bool = True  # False where it helps the prediction, but is too weak to be told from the model's misfit


@dataclass(frozen=True, eq=False)
class Predictor:
    """Predicts a signal one row ahead, up to a slowly moving offset."""

    terms: tuple[Term, ...]  # the signal's own past first
    noise_variance: float


@dataclass(frozen=True, eq=False)
class NetworkFit:
    topology: Topology
    basis: LagBasis
    predictors: Mapping[str, Predictor]  # of each signal that is not left out; an input has only its own past
