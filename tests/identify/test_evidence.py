"""The Gram-matrix forms against the thesis's own, with its rows × rows matrix V."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.signal import lfilter
from scipy.special import logsumexp
from scipy.stats import gamma

from netmon.identify.basis import LagBasis
from netmon.identify.design import Design
from netmon.identify.evidence import posterior, weigh
from netmon.identify.kernels import dictionary, stable_spline
from netmon.identify.search import Task, select

BASIS = LagBasis.spanning(14)
ROWS = 100


def dense_log_evidence(columns, prior, target):
    """[R] (4.18) with σ² integrated out."""
    v = np.eye(len(target)) + columns @ prior @ columns.T
    return -(np.linalg.slogdet(v).logabsdet + len(target) * np.log(target @ np.linalg.solve(v, target))) / 2


def test_the_posterior_matches_the_dense_formulas():
    rng = np.random.default_rng(0)
    columns, target, prior = rng.normal(size=(60, 8)), rng.normal(size=60), 20 * stable_spline(8, 0.2)
    v = np.eye(60) + columns @ prior @ columns.T
    fitted = posterior(columns.T @ columns + np.linalg.inv(prior), columns.T @ target, target @ target)
    gain = prior @ columns.T @ np.linalg.inv(v)
    np.testing.assert_allclose(fitted.mean, gain @ target, atol=1e-9)
    np.testing.assert_allclose(fitted.root.T @ fitted.root, prior - gain @ columns @ prior, atol=1e-9)
    assert fitted.residual == pytest.approx(target @ np.linalg.solve(v, target))
    assert fitted.log_determinant + np.linalg.slogdet(prior).logabsdet == pytest.approx(np.linalg.slogdet(v).logabsdet)


@pytest.mark.parametrize("gain", [0.0, 0.25, 0.6])
def test_the_bayes_factor_is_near_a_fine_average_over_forms_and_sizes(gain):
    book, (source, noise) = dictionary(BASIS), np.random.default_rng(1).normal(size=(2, ROWS))
    columns, target = BASIS.features(source).T, gain * lfilter([0, 0, 1], [1, -0.6], source) + noise
    both = np.c_[columns, target]
    feedback = 0.5 * np.eye(1, BASIS.size)
    (fast,) = weigh((both.T @ both)[None], ROWS, book, np.array([False]), feedback).log_bayes_factors

    def reach(form):
        return np.trace(columns @ form @ columns.T) / ROWS

    def averaged(form, mean_size):
        sizes = np.geomspace(0.02, 3, 11)
        masses = gamma.pdf(sizes, 3, scale=mean_size / 3) * sizes * np.log(sizes[1] / sizes[0])
        return logsumexp(
            [dense_log_evidence(columns, size**2 * form / reach(form), target) for size in sizes], b=masses
        )

    swing = np.sqrt(reach(book.kernels[-1]) / (3 * source.var()))
    terms = [averaged(kernel, book.size * swing) for kernel in book.kernels]
    for shape in BASIS.averaged(lfilter([1, -0.5], 1, BASIS.per_lag(book.shapes))):
        form = np.outer(shape, shape)
        terms.append(averaged(form, book.gain * np.sqrt(reach(form) / source.var())))
    assert fast == pytest.approx(logsumexp(terms, b=book.weights) + ROWS / 2 * np.log(target @ target), abs=0.7)


def test_the_search_gives_the_strengths_and_weights_of_plain_refits():
    rng = np.random.default_rng(2)
    first, second, idle, noise = rng.normal(size=(4, 400))
    target = lfilter([1], [1, -0.5], lfilter([0, 0.8], 1, first) + lfilter([0, 0, 0, -0.5], 1, second) + noise)
    series = np.array([target, first, second, idle])
    design = Design(BASIS, series, np.zeros(series.shape, bool), np.ones((1, 400)))
    rows = design.usable_rows([0])
    (found,) = select(design, dictionary(BASIS), [Task(0, dict.fromkeys([1, 2, 3], -1.0), rows, {})])
    assert found.sources == [1, 2]

    def refit(channels):
        columns = np.concatenate(BASIS.features(series[channels], series[channels, :1])).T[rows]
        columns, centred = columns - columns.mean(axis=0), target[rows] - target[rows].mean()
        prior = block_diag(*(found.priors[channel] for channel in channels))
        solved = np.linalg.solve(np.eye(len(centred)) + columns @ prior @ columns.T, centred)
        return prior @ columns.T @ solved, centred @ solved

    weights, left = refit([0, 1, 2])
    np.testing.assert_allclose(found.weights.ravel(), weights, atol=1e-4)
    assert found.strengths[2] == pytest.approx(1 - left / refit([0, 1])[1], abs=0.01)
