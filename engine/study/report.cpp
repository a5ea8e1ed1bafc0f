#include "engine/study/report.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/study/findings.h"
#include "engine/study/one_token.h"
#include "engine/units/labels.h"

namespace residua::study {
namespace {

using Verdicts = std::vector<std::pair<bool, bool>>;

std::vector<bool> raters_where(const std::vector<RaterProgress>& raters,
                               const std::function<bool(const RaterProgress&)>& test) {
  std::vector<bool> chosen(raters.size());
  std::transform(raters.begin(), raters.end(), chosen.begin(), test);
  return chosen;
}

std::vector<PairAgreement> pairs_of(const Study& study, const std::vector<bool>& counts) {
  std::map<std::pair<Index, Index>, Verdicts> shared;
  for (const Ratings& item : ratings_by_item(study, counts)) {
    for (const Rating* a : item) {
      for (const Rating* b : item) {
        if (a->rater < b->rater)
          shared[{a->rater, b->rater}].emplace_back(says_yes(study, *a), says_yes(study, *b));
      }
    }
  }
  std::vector<PairAgreement> pairs;
  pairs.reserve(shared.size());
  for (const auto& [pair, answers] : shared)
    pairs.push_back({agreement_between(answers), pair.first, pair.second});
  return pairs;
}

// Of the majority in `findings` and another verdict, on the units that have both.
Agreement agreement_with(const Findings& findings,
                         const std::function<std::optional<bool>(Index item)>& other) {
  Verdicts verdicts;
  for (Index item = 0; item < std::ssize(findings.items); ++item) {
    const Votes& votes = findings.items[item].votes;
    if (const std::optional<bool> theirs = other(item); theirs && votes.all > 0)
      verdicts.emplace_back(votes.is_majority(), *theirs);
  }
  return agreement_between(verdicts);
}

// Each label weighs the same, and the arms' intervals are combined as Newcombe's are.
Estimate mean_guessing(const Plan& plan, const std::vector<ArmResult>& arms) {
  const auto labels = static_cast<double>(plan.guesses().size());
  Estimate mean{0, 0, 0};
  for (std::size_t i = 0; i < arms.size(); ++i) {
    const Guessing& own = arms[i].blinding;
    const double weight = 1 / (labels * static_cast<double>(std::ranges::count(
                                            plan.arms, plan.arms[i].label(), &Arm::label)));
    mean.value += weight * own.value;
    mean.low += std::pow(weight * (own.value - own.low), 2);
    mean.high += std::pow(weight * (own.high - own.value), 2);
  }
  return {mean.value, mean.value - std::sqrt(mean.low), mean.value + std::sqrt(mean.high)};
}

}  // namespace

Comparison Comparison::reversed() const {
  const auto negated = [](const Estimate& e) {
    return Estimate{0 - e.value, 0 - e.high, 0 - e.low};
  };
  return {
      b, a, negated(difference), fisher_p, p, holm_p, {negated(by_rater.difference), by_rater.p}};
}

std::optional<Comparison> Findings::between(Index a, Index b) const {
  for (const Comparison& each : comparisons) {
    if (each.a == a && each.b == b) return each;
    if (each.a == b && each.b == a) return each.reversed();
  }
  return std::nullopt;
}

std::optional<Comparison> Report::primary(const Findings& findings) const {
  const std::optional<Contrast> contrast = study.plan().contrast();
  return contrast ? findings.between(contrast->treatment, contrast->baseline) : std::nullopt;
}

bool Report::has_late_answers() const {
  return std::ranges::any_of(study.ratings(), &Rating::late);
}

bool Report::has_several_layers() const {
  return std::ranges::any_of(study.key().arms, [&](const ArmRecord& arm) {
    return arm.layers.size() > 1 || arm.layers != study.key().arms[0].layers;
  });
}

bool says_yes(const Study& study, const Rating& rating) {
  return rating.intruder ? *rating.intruder == study.key().items[rating.item].intruder
                         : rating.interpretable.value_or(false);
}

Report analyse(const Study& study) {
  const std::vector<RaterProgress> raters = study.progress();
  const auto any = [&](bool is_person) {
    return std::ranges::any_of(raters, [&](const RaterProgress& each) {
      return !each.excluded && each.answered > 0 && each.by.empty() == is_person;
    });
  };
  const bool is_mixed = any(true) && any(false);
  const auto is_main = [&](const RaterProgress& each) {
    return each.by.empty() || !is_mixed || !study.plan().is_registered();
  };
  const auto findings_where = [&](const auto& test) {
    return findings_of(study, raters_where(raters, test));
  };
  Report report{findings_where([&](auto& each) { return !each.excluded && is_main(each); }), study,
                raters};
  report.pairs = pairs_of(study, raters_where(raters, [](auto& each) { return !each.excluded; }));
  if (is_mixed) {
    const Findings& people = report.people.emplace(
        findings_where([](auto& each) { return !each.excluded && each.by.empty(); }));
    const Findings& models = report.models.emplace(
        findings_where([](auto& each) { return !each.excluded && !each.by.empty(); }));
    report.people_with_models = agreement_with(people, [&](Index item) {
      const Votes& votes = models.items[item].votes;
      return votes.all > 0 ? std::optional(votes.is_majority()) : std::nullopt;
    });
  }
  if (std::ranges::any_of(raters, &RaterProgress::excluded))
    report.with_excluded = findings_where(is_main);
  report.with_one_token =
      agreement_with(report, [&](Index item) { return is_one_token(study, item); });
  if (study.plan().asks_guess) report.guessing = mean_guessing(study.plan(), report.arms);
  report.display = study.display_check();
  return report;
}

void adopt_rule(const Study& study, const Rating& rating) {
  const Secret& secret = study.key().items[rating.item];
  const std::string& weights = study.key().arms[secret.arm].model_of(secret.seed).weights_hash;
  const std::string& rater = study.plan().raters[rating.rater];
  Label label{std::string(trimmed(rating.rule)), read_labels(weights)[secret.unit].note};
  label.by_model = !rating.by.empty();
  label.author = label.by_model ? rating.by : rater;
  const std::string source =
      fmt::format("Rule from a blinded study, by {}{}.", rater,
                  label.by_model ? " (not a person: " + rating.by + ")" : "");
  if (label.note.find(source) == label.note.npos)
    label.note += (label.note.empty() ? "" : " ") + source;
  save_label(weights, secret.unit, label);
}

Index adopt_rules(const Report& report) {
  const Key& key = report.study.key();
  std::map<std::string, Labels> stored;
  Index adopted = 0;
  for (std::size_t i = 0; i < report.items.size(); ++i) {
    const ItemResult& item = report.items[i];
    if (!item.votes.is_majority() || item.rules.empty()) continue;
    const Secret& secret = key.items[i];
    const std::string& weights = key.arms[secret.arm].model_of(secret.seed).weights_hash;
    if (!stored.contains(weights)) stored[weights] = read_labels(weights);
    std::string& label = stored[weights][secret.unit].label;
    if (!label.empty()) continue;
    label = item.rules[0]->rule;
    adopt_rule(report.study, *item.rules[0]);
    ++adopted;
  }
  return adopted;
}

}  // namespace residua::study
