"""A Gram matrix of lagged series from their cross-correlations, at a cost that does not grow with the columns."""

from functools import lru_cache

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Floats


def lagged_gram(basis: LagBasis, series: Floats, skipped: int) -> Floats:
    """Of each series' present and then its past, over all rows but the first `skipped`. Before its start it holds."""
    (count, rows), span, width = series.shape, basis.span, basis.size + 1
    unit = 2 ** ((rows + 2 * span).bit_length() - 4)
    length = next(unit * quick for quick in (9, 10, 12, 15, 16) if unit * quick >= rows + 2 * span)
    padded = np.zeros((count, length))
    padded[:, :span], padded[:, span : span + rows] = series[:, :1], series
    spectra, gram = np.fft.rfft(padded), np.empty((count, width, count, width))
    first, second = np.triu_indices(count)
    correlations = np.fft.irfft(spectra[first].conj() * spectra[second], length)[:, np.arange(-span, span + 1)]
    blocks = (correlations @ _pairs_of_lags(basis)).reshape(-1, width, width)
    gram[first, :, second], gram[second, :, first] = blocks, blocks.mT
    # That has summed over every row that a series reaches, so the rows at both ends are taken off again.
    ends = np.concatenate([padded[:, span + rows : 2 * span + rows], padded[:, : span + skipped]], axis=1)
    past = basis.features(ends, padded[:, rows - 1 : span + rows])
    surplus = np.concatenate([ends[:, None], past], axis=1).reshape(count * width, -1)
    return gram.reshape(count * width, -1) - surplus @ surplus.T


@lru_cache(maxsize=2)
def _pairs_of_lags(basis: LagBasis) -> Floats:
    """Differences × columns²: how many of one column's lags exceed one of another's by that much."""
    low, high = np.array([(-1, *basis.edges[:-1]), basis.edges])
    apart = np.arange(-basis.span, basis.span + 1)[:, None, None]
    overlaps = np.minimum(high[:, None], high + apart) - np.maximum(low[:, None], low + apart)
    return overlaps.clip(min=0).reshape(len(apart), -1).astype(float)
