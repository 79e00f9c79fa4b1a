"""Ratios of paired timings, with confidence intervals."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t at 97.5%, for 1, 2, 3... degrees of freedom. Using the last for more only widens an interval.
T_QUANTILES = (
    12.706,
    4.303,
    3.182,
    2.776,
    2.571,
    2.447,
    2.365,
    2.306,
    2.262,
    2.228,
    2.201,
    2.179,
    2.160,
    2.145,
)


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% confidence interval, which a single sample does not have."""

    value: float
    interval: tuple[float, float] | None

    def text(self, digits: int = 2) -> str:
        if self.interval is None:
            return f"{self.value:.{digits}f}"
        return f"{self.value:.{digits}f} ({self.interval[0]:.{digits}f} to {self.interval[1]:.{digits}f})"


def mean(samples: Sequence[float]) -> Estimate:
    centre = statistics.fmean(samples)
    if len(samples) < 2:
        return Estimate(centre, None)
    quantile = T_QUANTILES[min(len(samples) - 1, len(T_QUANTILES)) - 1]
    margin = quantile * statistics.stdev(samples) / math.sqrt(len(samples))
    return Estimate(centre, (centre - margin, centre + margin))


def geometric_mean(samples: Sequence[float]) -> Estimate:
    logarithm = mean([math.log(sample) for sample in samples])
    if logarithm.interval is None:
        return Estimate(math.exp(logarithm.value), None)
    low, high = logarithm.interval
    return Estimate(math.exp(logarithm.value), (math.exp(low), math.exp(high)))
