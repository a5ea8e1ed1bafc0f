#include "engine/study/item_maker.h"

#include <deque>
#include <numeric>
#include <set>

#include "engine/core/random.h"
#include "engine/study/one_token.h"
#include "engine/study/shading.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {
namespace {

constexpr Index kRuleSnippets = 10;
constexpr Index kLineUp = 5;

struct Candidate {
  const Snippet* snippet;
  Drawn drawn;
};

// The share of tokens at or above `value`. Within its bin of the histogram, they are taken to be
// spread evenly.
double rank_of(const UnitReport& report, float value) {
  const int bin = levels::bin_of(value);
  const float top = std::min(levels::bin_edge(bin + 1), report.max);
  const float width = top - levels::bin_edge(bin);
  const double within = width > 0 ? std::clamp((top - value) / width, 0.0F, 1.0F) : 1;
  const auto above = std::reduce(report.counts.begin() + bin + 1, report.counts.end(), 0.0);
  const auto all = std::reduce(report.counts.begin(), report.counts.end(), 0.0);
  return std::max(above + within * static_cast<double>(report.counts[bin]), 1.0) / all;
}

// One from each interval in turn, in every reading of the unit alike. The strongest that were not
// shown make up any shortfall, so that the number says nothing.
std::vector<Candidate> spectrum_of(const std::vector<UnitReport>& sites, const UnitReport& shown,
                                   Random& random) {
  std::set<std::pair<Index, Index>> used;
  for (Index i = 0; i < std::min(kRuleSnippets, std::ssize(shown.strongest)); ++i)
    used.emplace(shown.strongest[i].id(), shown.strongest[i].marked);
  const auto pool_of = [](const UnitReport& site, const std::vector<Snippet>& snippets) {
    std::deque<Candidate> pool;
    for (const Snippet& each : snippets) {
      const double share = std::clamp(each.at(each.marked) / site.max, 0.0F, 1.0F);
      pool.push_back(
          {&each, {site.id.space == kAfterLnSpace, share, rank_of(site, each.at(each.marked))}});
    }
    return pool;
  };
  std::vector<std::deque<Candidate>> pools;
  for (const UnitReport& site : sites) {
    if (!(site.max > 0)) continue;
    for (const Interval& interval : site.intervals) {
      if (interval.low > 0) pools.push_back(pool_of(site, interval.samples));
    }
    pools.push_back(pool_of(site, site.silent));
  }
  random.shuffle(pools);

  std::vector<Candidate> chosen;
  const auto take = [&](std::deque<Candidate>& pool) {
    for (; !pool.empty() && std::ssize(chosen) < kSpectrumExamples; pool.pop_front()) {
      if (!used.emplace(pool.front().snippet->id(), pool.front().snippet->marked).second) continue;
      chosen.push_back(pool.front());
      return true;
    }
    return false;
  };
  while (std::ranges::count_if(pools, take) > 0) {
  }
  for (std::deque<Candidate> rest = pool_of(shown, shown.strongest); take(rest);) {
  }
  random.shuffle(chosen);
  return chosen;
}

// The silent snippet wears the shading of a real one that is not shown.
Snippet with_decoy(Snippet silent, const Snippet& donor) {
  silent.first = 0;
  silent.activations.resize(silent.ids.size());
  for (Index i = 0; i < std::ssize(silent.ids); ++i)
    silent.activations[i] = donor.at(i - silent.marked + donor.marked);
  return silent;
}

}  // namespace

Index snippets_shown(const Plan& plan) {
  return plan.task == TaskKind::Intruder   ? kLineUp
         : plan.task == TaskKind::Spectrum ? std::min(kRuleSnippets, plan.least_windows)
                                           : plan.least_windows;
}

MadeItem make_item(const NeuronIndex& index, const Plan& plan, const Unit& unit) {
  std::vector<UnitReport> sites;
  sites.push_back(index.report(unit));
  if (plan.task == TaskKind::Spectrum) {
    for (const std::string& space : index.info().other_readings_of(unit.space))
      sites.push_back(index.report({space, unit.layer, unit.index}));
  }
  const UnitReport& report = sites[0];
  std::vector<Snippet> firing = report.strongest;
  std::erase_if(firing, [](const Snippet& each) { return !(each.at(each.marked) > 0); });
  if (std::ssize(firing) < plan.least_windows) return {MadeItem::Dead};
  // Under a laxer rule, every item shows only as many as the rule promises.
  firing.resize(plan.least_windows);

  // Seeded by the text, so that an order says nothing of the arm or the neuron.
  Random random(mixed(mixed(plan.seed, firing[0].id()), firing.back().id()));
  const Shader shader(index, plan);
  MadeItem made;
  made.secret.unit = base_of(unit);
  std::vector<std::string> peaks(firing.size());
  std::ranges::transform(firing, peaks.begin(), [&](const Snippet& each) {
    return index.token_texts()[each.ids[each.marked]];
  });
  made.secret.one_token = is_one_token(peaks);
  if (plan.task == TaskKind::Intruder) {
    if (report.silent.empty() || std::ssize(firing) < kLineUp) return {MadeItem::TooFewExamples};
    random.shuffle(firing);
    const Snippet& silent = report.silent[random.below(std::ssize(report.silent))];
    // A donor with less context would leave the start of the decoy bare.
    const auto donor =
        std::max_element(firing.begin() + kLineUp - 1, firing.end(), [&](auto& a, auto& b) {
          const Index needed = std::min(silent.marked, plan.tokens_before + 1);
          return std::min(a.marked, needed) < std::min(b.marked, needed);
        });
    firing[kLineUp - 1] = with_decoy(silent, *donor);
    firing.resize(kLineUp);
    made.secret.intruder = random.below(kLineUp);
    std::swap(firing.back(), firing[made.secret.intruder]);
  } else if (plan.task == TaskKind::Spectrum) {
    firing.resize(snippets_shown(plan));
    const std::vector<Candidate> examples = spectrum_of(sites, report, random);
    if (std::ssize(examples) < kSpectrumExamples) return {MadeItem::TooFewExamples};
    for (const Candidate& each : examples) {
      made.item.examples.push_back(shader.plain(*each.snippet));
      made.secret.examples.push_back(each.drawn);
    }
  }
  for (const Snippet& each : firing)
    made.item.snippets.push_back(shader.shaded(each, report.max, plan.task != TaskKind::Intruder));
  return made;
}

}  // namespace residua::study
