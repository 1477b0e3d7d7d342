"""Which signals drive which. Times are in seconds, and everything else is in the data's units."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from netmon.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class Response:
    """A response over time with its 95% credible band. Element k is k periods after the cause."""

    mean: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Link:
    """The source's past moves the target, with all other signals accounted for."""

    source: str
    target: str
    probability: float
    strength: float  # 0 to 1: the share of the target's prediction error that knowing the source removes
    gain: float  # the target's lasting change per unit change of the source
    delay: float  # from a move of the source to the first move of the target
    impulse: Response
    step: Response


@dataclass(frozen=True)
class InstantLink:
    """Two signals coupled within one sample. Their order counts only if `directed`."""

    source: str
    target: str
    directed: bool
    strength: float
    gain: float


@dataclass(frozen=True)
class NoiseLink:
    """Two signals whose disturbances are correlated across samples."""

    source: str
    target: str
    probability: float


@dataclass(frozen=True, eq=False)
class Topology:
    signals: tuple[str, ...]
    links: tuple[Link, ...]
    instant_links: tuple[InstantLink, ...] = ()
    noise_links: tuple[NoiseLink, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)  # signal -> why it could not be judged
    fit: Mapping[str, float] = field(default_factory=dict)  # signal -> share of its variance predicted a row ahead
    period: float = 1.0
    rows: int = 0  # how many it was learned from
    cautions: Mapping[str, str] = field(default_factory=dict)  # signal -> what could not be judged of it
    least_strength: float = 0.0  # above zero where the model fits badly, so that weaker links are not reported
