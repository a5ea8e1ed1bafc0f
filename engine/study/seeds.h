#pragma once

#include "engine/study/statistics.h"

// Statistics of arms that hold several models, each trained from another seed. Units of one model
// are alike, so the models are the sample. An arm is given as the share in each of its models.

namespace residua::study {

using SeedShares = std::vector<Proportion>;

/// With Wilson's interval, as if all the units were independent.
Proportion pooled(const SeedShares& seeds);
/// The t interval of the pooled share, with a standard error clustered by seed.
Estimate clustered_share(const SeedShares& seeds);

struct TestedDifference {
  Estimate difference;
  double p = NAN;
};

/// Welch's interval and test of `a` minus `b`. An arm of one seed has the binomial variance.
TestedDifference welch(const SeedShares& a, const SeedShares& b);
double welch_p(const SeedShares& a, const SeedShares& b);

/// A few seeds can agree by luck, so what is reported is never narrower than if all units were
/// independent: these widen Wilson's and Newcombe's intervals, and raise Fisher's p. With one seed
/// in each arm, they are exactly those.
Proportion share_over_seeds(const SeedShares& seeds);
TestedDifference difference_over_seeds(const SeedShares& a, const SeedShares& b);

}  // namespace residua::study
