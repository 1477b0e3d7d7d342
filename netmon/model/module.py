"""One link's transfer function. Times are in seconds, frequencies in hertz, and the rest is in the data's units."""

from dataclasses import dataclass

from netmon.model.arrays import Floats
from netmon.model.topology import Response


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Bode:
    frequencies: Floats
    magnitude: Response
    phase: Response  # degrees


@dataclass(frozen=True)
class Predictor:
    """The signals that were modelled, so that other paths and shared disturbances do not pass for the link."""

    inputs: tuple[str, ...]  # the source first
    outputs: tuple[str, ...]  # the target first, then the signals that share its disturbance
    innovations: tuple[str, ...] = ()  # signals whose estimated innovations were further inputs


@dataclass(frozen=True, eq=False)
class Module:
    """The direct path from the source to the target, with every other signal held still."""

    source: str
    target: str
    numerator: Floats  # both in powers of the delay, as scipy.signal.lfilter takes them
    denominator: Floats
    covariance: Floats  # of the numerator's coefficients, then the denominator's
    gain: Estimate  # the target's lasting change per unit change of the source
    time_constants: tuple[Estimate, ...]  # one a pole, slowest first; both poles of a resonance give its decay time
    delay: float  # from a move of the source to the first move of the target that stands out of its band
    impulse: Response
    step: Response
    bode: Bode
    method: str
    predictor: Predictor
    warnings: tuple[str, ...]  # reasons to doubt the model
    period: float
    rows: int  # how many it was learned from
