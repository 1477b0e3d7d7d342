"""How much evidence each kind of alert needs, so that the whole plant keeps to its budget of false alerts.

A test adds up the Bayes factors of all the rows at which a change could have begun (Shiryaev and Roberts). While
nothing changes, that sum takes at least B rows on average to reach B. So each of n tests gets n times the budget.
"""

import math
from dataclasses import dataclass

from netmon.monitor.learning.profile import SUMMARY_COLUMNS


@dataclass(frozen=True)
class Bars:
    """In nats."""

    link: float  # for a link to be lost, or to change
    pair: float  # for one to appear
    back: float  # for an alert to resolve

    @classmethod
    def for_plant(cls, budget: float, links: int, pairs: int) -> "Bars":
        # A third of the budget each goes to lost, changed and appeared.
        link, pair = (math.log(budget * 3 * max(tests, 1)) - _SLACK for tests in (links, pairs))
        return cls(link, pair - _SLACK, math.log(budget) - _SLACK)

    @property
    def link_screen(self) -> float:
        """The χ² at which the screen asks for a look: well short of the 2 · link that an alert takes."""
        return 0.95 * self.link

    @property
    def pair_screen(self) -> tuple[float, float]:
        """The same for a new link: on its source's past, and on the difference between its ends."""
        return SUMMARY_COLUMNS + 1.55 * self.pair, 0.95 * self.pair


# The bound is not tight, since the tests run once a block and an alert must beat its rivals too. A new link
# must also beat its having always been there, so it gets this twice.
_SLACK = 1.0
