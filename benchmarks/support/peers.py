"""The detectors that an engineer would otherwise use. Each is imported on first use.

This file imports nothing of the project, since LiNGAM needs an older scipy and so runs in another environment.
"""

import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

Pair = tuple[int, int]  # the columns of a source and a target
Found = tuple[set[Pair], set[Pair]]  # with a delay, and within one row
FALSE_DISCOVERY_RATE = 0.05


class Question(NamedTuple):
    values: np.ndarray  # rows × signals, standardised
    pairs: list[Pair]  # the links that may exist
    lags: int = 12  # the longest that is considered
    same_row: bool = False  # whether links may also act within one row
    order: int | None = None  # of the Granger tests' model, in place of AIC's choice


def order_of(question: Question) -> int:
    from statsmodels.tsa.api import VAR

    return question.order or max(1, VAR(question.values).select_order(question.lags).aic)


def granger(question: Question) -> Found:
    """statsmodels: a vector autoregression with its order by AIC, and an F test for each pair."""
    from statsmodels.tsa.api import VAR

    fitted = VAR(question.values).fit(order_of(question))
    return _discoveries({pair: fitted.test_causality(pair[1], pair[0]).pvalue for pair in question.pairs}), set()


def granger_by_equation(question: Question) -> Found:
    """The same F statistics from one regression for each target. `test_causality` needs gigabytes at 40 signals."""
    from statsmodels.api import OLS, add_constant
    from statsmodels.tsa.tsatools import lagmat

    signals = question.values.shape[1]
    past, present = lagmat(question.values, order_of(question), trim="both", original="sep")
    model, p_values = OLS(present[:, 0], add_constant(past, prepend=False)), {}
    picks = np.eye(model.exog.shape[1])[:-1]
    for target in {target for _, target in question.pairs}:
        model.endog = model.wendog = present[:, target]  # keeps the pseudoinverse, which all targets share
        fitted = model.fit()
        p_values |= {p: fitted.f_test(picks[p[0] :: signals]).pvalue for p in question.pairs if p[1] == target}
    return _discoveries(p_values), set()


def pcmci(question: Question) -> Found:
    """Tigramite: PCMCI with partial correlation, and its own correction for false discoveries."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    values, pairs, lags, same_row, _ = question
    allowed = {signal: {} for signal in range(values.shape[1])}
    for source, target in [*pairs, *zip(allowed, allowed, strict=True)]:
        allowed[target] |= {(source, -lag): "-?>" for lag in range(1, lags + 1)}
        if same_row and source != target:
            allowed[target][source, 0] = "o?o"
    p_values = PCMCI(DataFrame(values), ParCorr()).run_pcmci(
        link_assumptions=allowed, tau_min=0 if same_row else 1, tau_max=lags, pc_alpha=0.05, fdr_method="fdr_bh"
    )["p_matrix"]
    return _by_delay(p_values <= FALSE_DISCOVERY_RATE, question)


def lingam(question: Question) -> Found:
    """LiNGAM: VARLiNGAM with its defaults, which choose the order by BIC and prune by adaptive lasso."""
    from lingam import VARLiNGAM

    weights = VARLiNGAM(lags=question.lags, random_state=0).fit(question.values).adjacency_matrices_
    return _by_delay(np.transpose(weights) != 0, question)


def ask(peer: Callable[[Question], Found], questions: Sequence[Question], python: Path | None = None) -> list:
    """For each question, what the peer finds (None if it fails) and its CPU seconds. `python` runs it elsewhere."""
    if python:
        sent = pickle.dumps([tuple(question) for question in questions])
        done = subprocess.run([python, __file__, peer.__name__], input=sent, stdout=subprocess.PIPE, check=True)
        return pickle.loads(done.stdout)
    with warnings.catch_warnings(action="ignore"):
        peer(Question(np.random.default_rng(0).random((100, 2)), [(0, 1)], 1))  # the imports are not timed
        return [_answer(peer, question) for question in questions]


def _answer(peer: Callable[[Question], Found], question: Question) -> tuple[Found | None, float]:
    began = time.process_time()
    try:
        return peer(question), time.process_time() - began
    except (np.linalg.LinAlgError, ValueError) as error:
        print(f"{peer.__name__} failed: {error}", file=sys.stderr)
        return None, time.process_time() - began


def _discoveries(p_values: dict[Pair, float]) -> set[Pair]:
    from statsmodels.stats.multitest import fdrcorrection

    kept, _ = fdrcorrection(list(p_values.values()), FALSE_DISCOVERY_RATE)
    return {pair for pair, keep in zip(p_values, kept, strict=True) if keep}


def _by_delay(present: np.ndarray, question: Question) -> Found:
    """`present` is indexed by source, target and lag."""
    delayed = {pair for pair in question.pairs if present[pair][1:].any()}
    return delayed, {pair for pair in question.pairs if question.same_row and present[pair][0]}


if __name__ == "__main__":
    received = [Question(*fields) for fields in pickle.load(sys.stdin.buffer)]
    pickle.dump(ask(globals()[sys.argv[1]], received), sys.stdout.buffer)
