"""A score over samples, with its confidence interval and its paired test against another system's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Interval = tuple[float, float]

RESAMPLES = 2000
SIGNATURE = f"interval:95%,bootstrap|test:paired-randomization,two-sided|resamples:{RESAMPLES}|seed:0"


@dataclass(frozen=True)
class Gain:
    points: float
    interval: Interval
    p: float


@dataclass(frozen=True)
class Measure:
    counts: Array  # (samples, statistics); they add up over samples
    formula: Callable[[Array], Array]  # their totals -> the score, out of 100
    signature: str = ""

    @classmethod
    def mean(cls, values: Sequence[float], signature: str = "") -> Self:
        """The mean of values from 0 to 1."""
        counts = np.column_stack([values, np.ones(len(values))])
        return cls(counts, lambda totals: 100 * totals[..., 0] / totals[..., 1], signature)

    @property
    def score(self) -> float:
        return float(self.formula(self.counts.sum(axis=0)))

    @property
    def interval(self) -> Interval:
        return _central(self._resampled())

    def of(self, samples: Sequence[int]) -> Self:
        return replace(self, counts=self.counts[list(samples)])

    def gain_over(self, baseline: "Measure") -> Gain:
        """`p` is how often swapping the systems' outputs at random, sample by sample, gives as large a gap."""
        rng, points = np.random.default_rng(0), self.score - baseline.score
        gaps = baseline.counts - self.counts
        moved = np.array([rng.integers(2, size=len(gaps)) @ gaps for _ in range(RESAMPLES)])
        by_chance = self.formula(self.counts.sum(axis=0) + moved) - self.formula(baseline.counts.sum(axis=0) - moved)
        p = (np.sum(np.abs(by_chance) >= abs(points) - 1e-9) + 1) / (RESAMPLES + 1)
        return Gain(points, _central(self._resampled() - baseline._resampled()), float(p))

    def _resampled(self) -> Array:
        """The draws depend on the number of samples alone, so two systems' are paired."""
        rng, size = np.random.default_rng(0), len(self.counts)
        return self.formula(
            np.array([self.counts[rng.integers(size, size=size)].sum(axis=0) for _ in range(RESAMPLES)])
        )


def _central(scores: Array) -> Interval:
    low, high = np.percentile(scores, [2.5, 97.5])
    return float(low), float(high)
