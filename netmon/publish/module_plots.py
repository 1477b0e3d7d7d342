"""A module's step response and Bode diagram, drawn with matplotlib."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netmon.model.arrays import Floats
from netmon.model.module import Module
from netmon.model.topology import Response

_INK = "#35557a"


def plot_module(module: Module, figure: Figure | None = None) -> Figure:
    """Each curve has its 95% band. Pass `matplotlib.pyplot.figure()` to see it in a window."""
    figure = figure or Figure(figsize=(10, 4.5), layout="constrained")
    axes = figure.subplot_mosaic([["step", "magnitude"], ["step", "phase"]])
    figure.suptitle(f"{module.source} → {module.target}", parse_math=False)

    step, bode = axes["step"], module.bode
    _draw(step, [lag * module.period for lag in range(len(module.step.mean))], module.step)
    step.axhline(module.gain.value, color="grey", linestyle=":", linewidth=1)
    step.set(title="Step response", xlabel="seconds", ylabel="change of the target per unit step")

    _draw(axes["magnitude"], bode.frequencies, bode.magnitude)
    # A band that reaches zero would stretch a logarithmic axis without end.
    limits = bode.magnitude.mean.min() / 3, 1.5 * min(bode.magnitude.upper.max(), 10 * bode.magnitude.mean.max())
    axes["magnitude"].set(title="Bode diagram", xscale="log", yscale="log", ylim=limits, ylabel="magnitude")
    axes["magnitude"].tick_params(labelbottom=False)
    _draw(axes["phase"], bode.frequencies, bode.phase)
    limits = max(bode.phase.mean.min(), bode.phase.mean[0] - 540) - 30, bode.phase.mean.max() + 30
    axes["phase"].set(xscale="log", ylim=limits, xlabel="hertz", ylabel="phase, degrees")
    return figure


def _draw(ax: Axes, along: Floats | list[float], response: Response) -> None:
    ax.fill_between(along, response.lower, response.upper, color=_INK, alpha=0.2, linewidth=0)
    ax.plot(along, response.mean, color=_INK)
    ax.margins(x=0)
    ax.grid(alpha=0.3)
