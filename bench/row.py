"""A line of the results, and how its times are taken."""

import time
from collections.abc import Callable
from dataclasses import dataclass

Work = Callable[[], object]
RACE_SECONDS = 0.3
VECTOR_TOLERANCE = 3e-3


@dataclass(frozen=True)
class Check:
    """Whether the timed work gave the right result."""

    text: str
    passed: bool


@dataclass(frozen=True)
class Row:
    work: str
    peer: str  # empty if `theirs` is only a bound of our own, which the tables leave out
    ours: float
    theirs: float
    goal: float  # the least that theirs / ours should be
    check: Check
    limit: float | None = None  # seconds that the machine needs for the plain work
    target: str = ""  # the goal in words, where a bare ratio would not say it
    unit: str = "s"  # or "B"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def met(self) -> bool:
        return self.check.passed and self.ratio >= self.goal


def within(what: str, error: float, tolerance: float) -> Check:
    figure = f"{error:.0e}".replace("e-0", "e-") if error else "0"
    return Check(f"{what} {figure}", bool(error <= tolerance))


def seconds(work: Work, clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    work()
    return clock() - start


def race(
    *contenders: Work, clock: Callable[[], float] = time.process_time, least_rounds: int = 1
) -> list[float]:
    """The least time of each. They take turns, so that a drift in the machine's speed meets all,
    and each turn has two runs, so that the second finds its own data in the caches."""
    least = [float("inf")] * len(contenders)
    start, rounds = clock(), 0
    while clock() - start < RACE_SECONDS or rounds < least_rounds:
        rounds += 1
        for index, work in enumerate(contenders):
            least[index] = min(least[index], seconds(work, clock), seconds(work, clock))
    return least
