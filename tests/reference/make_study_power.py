"""Power, and intervals over several seeds, as SciPy and statsmodels give them."""

import json
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from scipy.stats import binom, fisher_exact, ttest_ind
from statsmodels.stats.power import TTestIndPower

OUT = Path(__file__).parent.parent / "fixtures" / "study" / "power.json"
random = np.random.default_rng(0)


def fisher_power(a, b, n, alpha=0.05):
    """Sums the chances of all the tables that SciPy's test rejects."""
    counts = np.arange(n + 1)
    chances = np.outer(binom.pmf(counts, n, a), binom.pmf(counts, n, b))
    return sum(
        chances[i, j]
        for i, j in np.argwhere(chances > 1e-13).tolist()
        if fisher_exact([[i, n - i], [j, n - j]]).pvalue <= alpha
    )


def fewest(a, b, power):
    return next(n for n in range(1, 200) if fisher_power(a, b, n) >= power)


def clustered():
    """Seeds of unequal sizes, by a regression on a constant with clustered errors."""
    sizes = random.integers(5, 30, random.integers(2, 9))
    yeses = random.binomial(sizes, random.beta(4, 4, len(sizes)))
    answers = np.concatenate([np.arange(n) < yes for yes, n in zip(yeses, sizes, strict=True)])
    groups = np.repeat(np.arange(len(sizes)), sizes)
    fit = sm.OLS(answers.astype(float), np.ones(len(answers))).fit(
        cov_type="cluster", cov_kwds={"groups": groups}, use_t=True
    )
    return {"seeds": np.stack([yeses, sizes], 1).tolist(), "interval": fit.conf_int()[0].tolist()}


def welch():
    size = int(random.integers(10, 40))
    a, b = (random.binomial(size, random.beta(4, 4, random.integers(2, 9))) for _ in range(2))
    test = ttest_ind(a / size, b / size, equal_var=False)
    return {
        "a": [[yes, size] for yes in a.tolist()],
        "b": [[yes, size] for yes in b.tolist()],
        "interval": list(test.confidence_interval()),
        "p": test.pvalue,
    }


def power_between_seeds(seeds, deviation, each):
    """Shares of 35% and 65% vary alike, so with many seeds Welch's test is Student's."""
    spread = np.sqrt(deviation**2 + (0.35 * 0.65 - deviation**2) / each)
    power = TTestIndPower().power(0.3 / spread, seeds, 0.05)
    return {"seeds": seeds, "deviation": deviation, "n": seeds * each, "power": power}


designs = [
    (0.35, 0.6, 10, 0.05),
    (0.35, 0.6, 60, 0.05),
    (0.35, 0.6, 60, 0.05 / 3),
    (0.5, 0.5, 40, 0.05),
    (0.02, 0.3, 25, 0.05),
    (0.99, 0.9, 150, 0.05),
    (0.45, 0.55, 300, 0.05),
]
cases = {
    "fisher": [[*design, fisher_power(*design)] for design in designs],
    "fewest": [[*each, fewest(*each)] for each in [(0.35, 0.6, 0.8), (0.1, 0.6, 0.9)]],
    "clustered": [clustered() for _ in range(20)],
    "welch": [welch() for _ in range(20)],
    "between_seeds": [
        power_between_seeds(*each) for each in [(6, 0.12, 30), (10, 0.15, 10), (20, 0.15, 4)]
    ],
}
OUT.write_text(json.dumps(cases) + "\n")
