"""Seeded random tables, with what statsmodels, SciPy and R's metafor make of them."""

import json
import subprocess
from pathlib import Path

import numpy as np
from scipy.stats import fisher_exact
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.inter_rater import cohens_kappa, fleiss_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

OUT = Path(__file__).parent.parent / "fixtures" / "study" / "statistics.json"
random = np.random.default_rng(0)

METAFOR = """
sets <- jsonlite::fromJSON(file("stdin"), simplifyVector = FALSE)
fit <- function(strata) {
  m <- matrix(unlist(strata), ncol = 4, byrow = TRUE)
  r <- metafor::rma.mh(ai = m[,1], n1i = m[,2], ci = m[,3], n2i = m[,4], measure = "RD")
  c(r$beta[1], r$ci.lb, r$ci.ub)
}
cat(jsonlite::toJSON(lapply(sets, fit), digits = NA))
"""


def counts(least, most):
    n = int(random.integers(least, most))
    return int(random.integers(0, n + 1)), n


def two_arms(most):
    (a, n), (b, m) = counts(1, most), counts(1, most)
    return {
        "counts": [a, n, b, m],
        "wilson": proportion_confint(a, n, method="wilson"),
        "newcombe": confint_proportions_2indep(a, n, b, m, method="newcomb", compare="diff"),
        "fisher": fisher_exact([[a, n - a], [b, m - b]]).pvalue,
    }


def stratified():
    sets = [
        [[*counts(8, 60), *counts(8, 60)] for _ in range(random.integers(2, 6))] for _ in range(30)
    ]
    said = subprocess.run(
        ["Rscript", "-e", METAFOR],
        input=json.dumps(sets),
        capture_output=True,
        text=True,
        check=True,
    )
    for strata, difference in zip(sets, json.loads(said.stdout), strict=True):
        table = StratifiedTable([[[a, n - a], [b, m - b]] for a, n, b, m in strata])
        yield {"strata": strata, "difference": difference, "p": table.test_null_odds().pvalue}


def agreement():
    raters, items = random.integers(2, 6), random.integers(10, 40)
    votes = (random.random((items, raters)) < random.beta(0.7, 0.7, (items, 1))).astype(int)
    pair = np.zeros((2, 2))
    np.add.at(pair, (votes[:, 0], votes[:, 1]), 1)
    return {
        "votes": ["".join(map(str, row)) for row in votes],
        "fleiss": fleiss_kappa(np.stack([votes.sum(1), raters - votes.sum(1)], 1)),
        "cohen": cohens_kappa(pair).kappa,
    }


p = (random.random(8) ** 4).tolist()
cases = {
    "two_arms": [two_arms(most) for most in [8, 80, 3000] * 20],
    "stratified": list(stratified()),
    "agreement": [agreement() for _ in range(20)],
    "holm": [p, multipletests(p, method="holm")[1].tolist()],
}
OUT.parent.mkdir(exist_ok=True)
OUT.write_text(json.dumps(cases) + "\n")
