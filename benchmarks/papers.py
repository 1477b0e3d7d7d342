"""Reruns the experiments of the thesis [R] and the paper [V], and prints our figures beside the published ones.

python benchmarks/papers.py [--runs 50] [--only thesis|paper]

The tables go to standard output as Markdown, and the plots to benchmarks/results/.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import combinations, permutations

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import lfilter
from support.measure import result_file, table
from threadpoolctl import threadpool_limits

import netmon
from netmon.identify.kernels import stable_spline
from netmon.identify.local.aic import detect_locally
from netmon.identify.thesis.marginal import Moments, marginal, priors_of, tune
from netmon.identify.thesis.methods import detect_fir, detect_oe, detect_sseh_thesis
from netmon.identify.thesis.rational import delayed
from netmon.identify.thesis.sseh import STARTS
from netmon.model.arrays import Floats
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.thresholded import ThresholdedTopology
from netmon.model.topology import Link, NoiseLink, Topology
from netmon_sim.networks import Filter, Network, five_node, ten_node, ten_node_target

EXCITATIONS = (1, 10)  # the deviation of r: as the thesis states it, and ten times that
THRESHOLDS = np.geomspace(3e-4, 0.5, 80)
DETECTORS = {
    "FIR": detect_fir,
    **{f"OE, order {order}": partial(detect_oe, order=order) for order in (1, 2, 5)},
    "SSEH": detect_sseh_thesis,
}
TABLE_LINKS = [("w3", "w1"), ("w4", "w1"), ("w1", "w2"), ("w2", "w3"), ("w4", "w5")]
TABLE_4_5 = {"SSEH": [4.3, 2.7, 4.5, 3.9, 3.9, 2.6], "OE, order 2": [1.4, 2.0, 3.1, 0.9, 8.0, 382.0]}
ESTIMATORS = ("dm", "ebdm", "ebdm-innovations", "ebldm")
# Of w7: its parents, its child, and the parents and grandparents of w9, which shares its disturbance.
LOCALITY = ("w2", "w3", "w6", "w7", "w8", "w9")


def recorded(network: Network, samples: int, seed: int) -> tuple[Recording, Knowledge]:
    run = network.simulate(samples, seed)
    return Recording(tuple(run.names), run.values), Knowledge(excitations=run.excitations)


def rates(found: set, true: set, possible: Iterable) -> tuple[float, float]:
    """TPR and FPR among the `possible`."""
    within = set(possible)
    return len(found & true & within) / len(true & within), len(found & within - true) / len(within - true)


def pairs(topology: Topology) -> set[tuple[str, str]]:
    return {(link.source, link.target) for link in topology.links}


def best_beta(seed: int) -> float:
    """[R] example 3.2.1: 1/(s + 0.2), held and sampled at 2, under noise of variance 0.25."""
    source, noise = np.random.default_rng(seed).standard_normal((2, 500))
    pole, past = np.exp(-0.4), delayed(source, 1, 60) / 0.5
    y = Filter((0, (1 - pole) / 0.2), (1, -pole)).apply(source) / 0.5 + noise
    moments, kernel = Moments(past.T @ past, past.T @ y, y @ y), partial(stable_spline, 60)
    hyper = tune(moments, kernel, np.log([[1.0, 0.2]]))
    grid = np.arange(0.02, 0.6, 0.01)
    return min(grid, key=lambda beta: marginal(moments, priors_of(kernel, np.c_[hyper[0, 0], np.log(beta)])).cost)


def thesis_runs(detector: Callable[..., ThresholdedTopology], network: Network, runs: int) -> list[ThresholdedTopology]:
    """500 samples for estimation and 500 for validation, in the data's own units."""
    return [detector(*recorded(network, 1019, seed), validation=0.5, standardise=False) for seed in range(runs)]


def rates_over(thresholds: Iterable[float], found: ThresholdedTopology, network: Network) -> Floats:
    above = ({(m.source, m.target) for m in found.modules if m.norm > threshold} for threshold in thresholds)
    return np.array([rates(links, network.links, permutations(network.nodes, 2)) for links in above])


def errors(found: ThresholdedTopology, network: Network) -> list[float]:
    """A row of table 4.5: the 2-norm of each link's error, then the largest of the absent links'."""
    impulses = {(module.source, module.target): module.impulse for module in found.modules}
    present = [np.linalg.norm(impulses.pop(link) - network.modules[link].impulse(61)) for link in TABLE_LINKS]
    return [*present, max(map(np.linalg.norm, impulses.values()))]


def thesis(runs: int) -> None:
    quartiles = np.quantile([best_beta(seed) for seed in range(runs)], [0.25, 0.5, 0.75])
    table("Example 3.2.1: the β of least J", ["published", "lower quartile", "median", "upper"], [[0.22, *quartiles]])

    figure, fit_figure = Figure((16, 6), layout="constrained"), Figure((11, 4), layout="constrained")
    axes, fit_axes = figure.subplots(2, len(DETECTORS), sharex=True, sharey=True), fit_figure.subplots(1, 2)
    error_rows, link_rows = [[name, "published", *row] for name, row in TABLE_4_5.items()], []
    for excitation, row_of_axes, fit_ax in zip(EXCITATIONS, axes, fit_axes, strict=True):
        network = five_node(excitation=excitation)
        for place, ((name, detector), ax) in enumerate(zip(DETECTORS.items(), row_of_axes, strict=True)):
            found = thesis_runs(detector, network, runs)
            curves = np.array([rates_over(THRESHOLDS, each, network) for each in found])
            for label, (lower, middle, upper) in zip(
                ("TPR", "FPR"), np.quantile(curves, [0.25, 0.5, 0.75], axis=0).transpose(2, 0, 1), strict=True
            ):
                ax.semilogx(THRESHOLDS, middle, label=label)
                ax.fill_between(THRESHOLDS, lower, upper, alpha=0.25)
            ax.set(title=f"{name}, r × {excitation}", xlabel="threshold T")
            fits = 100 * np.array([[each.fit["w1"], each.validation_fit["w1"]] for each in found])
            fit_ax.boxplot(fits, positions=[place - 0.17, place + 0.17], widths=0.3, manage_ticks=False)

            exact = [(rates_over([2e-3, 8e-3], each, network) == [1, 0]).all() for each in found]
            chosen = np.mean([rates_over([each.threshold], each, network)[0] for each in found], axis=0)
            separable = (curves == [1, 0]).all(axis=2).any(axis=1)
            counts = f"{separable.sum()}/{runs}", f"{sum(exact)}/{runs}"
            link_rows.append([name, f"r × {excitation}", *chosen, *counts, *np.median(fits, axis=0)])
            if name in TABLE_4_5:
                medians = 1e3 * np.median([errors(each, network) for each in found], axis=0)
                error_rows.append([name, f"r × {excitation}", *medians])
        fit_ax.set_xticks(range(len(DETECTORS)), list(DETECTORS))
        fit_ax.set(title=f"r × {excitation}: estimation (left), validation (right)", ylabel="fit of w1, %")
    axes[0, 0].legend()
    figure.savefig(result_file("thesis_rates.png"))
    fit_figure.savefig(result_file("thesis_fits.png"))
    header = ["", "", "G13", "G14", "G21", "G32", "G54", "largest absent"]
    table("Table 4.5: median errors × 1000", header, sorted(error_rows, key=lambda row: row[0], reverse=True), 1)
    header = ["", "", "TPR", "FPR", "exact for some T", "exact for T in 0.002 to 0.008", "fit of w1", "on validation"]
    table("Links, with T chosen on validation data", header, link_rows)

    rows: list[list[object]] = [["published", "", 78.6, 78.8]]
    for excitation in EXCITATIONS:
        network = five_node(with_loop=True, excitation=excitation)
        by_start = [thesis_runs(partial(detect_sseh_thesis, start=s), network, max(1, runs // 3)) for s in STARTS]
        rows.append([f"r × {excitation}", *(100 * np.median([e.validation_fit["w1"] for e in f]) for f in by_start)])
    table("The second network (4.27): validation fit of w1, by how β starts", ["", *STARTS], rows, 1)


def local_rates(found: Topology, network: Network) -> list[float]:
    """TPR and FPR of G, then of H, within w7's locality."""
    noise = {frozenset((link.source, link.target)) for link in found.noise_links}
    return [
        *rates(pairs(found), network.links, permutations(LOCALITY, 2)),
        *rates(noise, network.noise_pairs, map(frozenset, combinations(LOCALITY, 2))),
    ]


def true_topology(network: Network) -> Topology:
    links = tuple(Link(*link, 1.0, 1.0, 1.0, 1.0, None, None) for link in network.links)
    return Topology(network.nodes, links, noise_links=tuple(NoiseLink(*pair, 1.0) for pair in network.noise_pairs))


def paper(runs: int) -> None:
    figure = Figure((14, 4.5), layout="constrained")
    rate_ax, fit_ax = figure.subplots(1, 2, width_ratios=[1, 2])
    lengths, measured, kept = (10, 20, 40, 80), defaultdict(list), []
    for seed in range(runs):
        network = ten_node(seed)
        data = recorded(network, 1000, seed)
        for lags in lengths:
            found = detect_locally(*data, "w7", lags=lags)
            measured[f"aic, {lags} lags"].append(local_rates(found, network))
        kept.append(len(found.signals))
        measured["sseh"].append(local_rates(netmon.detect(data[0]), network))
    columns, means = ["TPR of G", "FPR of G", "TPR of H", "FPR of H"], [np.mean(v, axis=0) for v in measured.values()]
    rows = [[name, *mean] for name, mean in zip(measured, means, strict=True)]
    table(f"Random modules; the locality keeps {np.mean(kept):.1f} of 10 nodes", ["", *columns], rows)
    rate_ax.plot(lengths, means[: len(lengths)], "o-", label=columns)
    rate_ax.set(title="The AIC search within w7's locality", xlabel="lags", xticks=lengths, ylim=(0, 1))
    rate_ax.legend()

    network, measured, fits = ten_node_target(), defaultdict(list), defaultdict(list)
    truth = network.modules["w6", "w7"].impulse(60)
    for seed in range(runs):
        data = recorded(network, 1000, seed)
        topologies = {"aic": detect_locally(*data, "w7", ["w6"]), "sseh": netmon.detect(data[0])}
        for name, topology in topologies.items():
            measured[name].append(local_rates(topology, network))
        for method in ESTIMATORS:
            for name, topology in {"true": true_topology(network), **topologies}.items():
                fits[method, name].append(module_fit(data[0], truth, method, topology))
    rows = [["published", 0.84, 0.12, "", ""], *([name, *np.mean(v, axis=0)] for name, v in measured.items())]
    table("One network, with extra white noise", ["", *columns], rows)
    kinds = ("true", "aic", "sseh")
    rows = [[method, *(np.nanmedian(fits[method, kind]) for kind in kinds)] for method in ESTIMATORS]
    table("Median fit of G76, by topology", ["", *kinds], rows, 3)
    print(f"\nRefused by ebldm, as w6 was found to share w7's disturbance: {np.isnan(list(fits.values())).sum()}")
    boxes = [np.array(values)[np.isfinite(values)] for values in fits.values()]
    fit_ax.boxplot(boxes, tick_labels=["\n".join(key).replace("-innovations", "\n+ inn.") for key in fits])
    fit_ax.set(title="Fit of G76, by estimator and topology", ylim=(0.4, 1))
    figure.savefig(result_file("paper.png"))


def module_fit(recording: Recording, truth: Floats, method: str, topology: Topology) -> float:
    """1 − ‖g − ĝ‖ / ‖g − ḡ‖, with the true orders known. NaN where the method does not suit the topology."""
    try:
        module = netmon.identify_module(
            recording, source="w6", target="w7", orders=(2, 2), delay=1, method=method, topology=topology
        )
    except netmon.NetmonError:
        return np.nan
    estimate = lfilter(module.numerator, module.denominator, np.eye(1, len(truth))[0])
    return 1 - np.linalg.norm(truth - estimate) / np.linalg.norm(truth - truth.mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=50, help="runs of each experiment; the papers use 50")
    parser.add_argument("--only", choices=["thesis", "paper"])
    options = parser.parse_args()
    with threadpool_limits(1):
        for experiments in (thesis, paper):
            if options.only in (None, experiments.__name__):
                experiments(options.runs)
    print(f"\nCPU time: {time.process_time():.0f} s.")
