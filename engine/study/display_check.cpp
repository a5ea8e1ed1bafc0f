#include "engine/study/display_check.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua::study {
namespace {

constexpr Index kFolds = 10;

struct DisplayFeature {
  const char* name;
  bool is_of_shading;
  double (*measure)(const Passage&);  // An item's value is the mean over its snippets.
};

// In characters.
double length_of(const Span& span) {
  double length = 0;
  for (std::string_view rest = span.text; !rest.empty(); ++length)
    rest.remove_prefix(first_code_point(rest).length);
  return length;
}

// Of the short view's spans from `first` up to `end`, the mark aside, by length.
double shaded_share(const Passage& passage, Index first, Index end, int least_shade = 1) {
  double shaded = 0;
  double all = 0;
  for (Index i = first; i < end; ++i) {
    if (i == passage.marked) continue;
    const double length = length_of(passage.spans[i]);
    shaded += passage.spans[i].shade >= least_shade ? length : 0;
    all += length;
  }
  return all > 0 ? shaded / all : 0;
}

double length_before_mark(const Passage& passage) {
  double length = 0;
  for (Index i = passage.first; i < passage.marked; ++i) length += length_of(passage.spans[i]);
  return length;
}

constexpr auto kFeatures = std::to_array<DisplayFeature>(
    {{"how much of the text is shaded", true,
      [](const Passage& p) { return shaded_share(p, p.first, p.last + 1); }},
     {"how much of the text is shaded darkly", true,
      [](const Passage& p) { return shaded_share(p, p.first, p.last + 1, kFullShade / 2); }},
     {"how much is shaded after the marked token", true,
      [](const Passage& p) { return shaded_share(p, p.marked, p.last + 1); }},
     {"how dark the marked tokens are", true,
      [](const Passage& p) { return static_cast<double>(p.spans[p.marked].shade); }},
     {"how long the lines are", false, length_before_mark},
     {"how often a snippet starts its window", false,
      [](const Passage& p) { return p.first == 0 ? 1.0 : 0.0; }}});

using Measures = std::array<double, kFeatures.size()>;

Measures measures_of(const Item& item) {
  Measures means{};
  for (std::size_t i = 0; i < means.size(); ++i) {
    for (const Passage& snippet : item.snippets) means[i] += kFeatures[i].measure(snippet);
    means[i] /= static_cast<double>(item.snippets.size());
  }
  return means;
}

struct Observation {
  double value = 0;
  bool is_in_a = false;
  Index fold = 0;
};

struct Threshold {
  double value = INFINITY;
  double gap = 0;  // The share of arm a that is below it, less the share of arm b.
};

// `sorted` is by value. Observations of the fold `left_out` are not looked at.
Threshold best_threshold(const std::vector<Observation>& sorted, Index left_out) {
  std::array<double, 2> counts{};
  for (const Observation& each : sorted) counts[each.is_in_a ? 0 : 1] += each.fold != left_out;
  Threshold best;
  if (counts[0] == 0 || counts[1] == 0) return best;
  double gap = 0;
  const Observation* previous = nullptr;
  for (const Observation& each : sorted) {
    if (each.fold == left_out) continue;
    if (previous != nullptr && each.value > previous->value &&
        std::abs(gap) > std::abs(best.gap) + 1e-12)
      best = {(previous->value + each.value) / 2, gap};
    gap += each.is_in_a ? 1 / counts[0] : -1 / counts[1];
    previous = &each;
  }
  return best;
}

class ArmPair {
 public:
  ArmPair(const std::vector<Measures>& a, const std::vector<Measures>& b, bool only_shading)
      : in_a_(static_cast<double>(a.size())), in_b_(static_cast<double>(b.size())) {
    for (std::size_t feature = 0; feature < sorted_.size(); ++feature) {
      if (only_shading && !kFeatures[feature].is_of_shading) continue;
      std::vector<Observation>& list = sorted_[feature];
      list.reserve(a.size() + b.size());
      for (Index i = 0; i < std::ssize(a); ++i) list.push_back({a[i][feature], true, i % kFolds});
      for (Index i = 0; i < std::ssize(b); ++i) list.push_back({b[i][feature], false, i % kFolds});
      std::ranges::stable_sort(list, {}, &Observation::value);
    }
  }

  std::pair<std::size_t, Threshold> best_feature(Index left_out = -1) const {
    std::pair<std::size_t, Threshold> best;
    for (std::size_t feature = 0; feature < sorted_.size(); ++feature) {
      const Threshold own = best_threshold(sorted_[feature], left_out);
      if (std::abs(own.gap) > std::abs(best.second.gap)) best = {feature, own};
    }
    return best;
  }

  double p_of(const Threshold& threshold) const {
    return 2 * std::exp(-2 * threshold.gap * threshold.gap * in_a_ * in_b_ / (in_a_ + in_b_));
  }

  // The feature, too, is chosen without the items that test it.
  double accuracy() const {
    double right = 0;
    for (Index fold = 0; fold < kFolds; ++fold) {
      const auto [feature, threshold] = best_feature(fold);
      for (const Observation& each : sorted_[feature]) {
        const bool says_a = (each.value < threshold.value) == (threshold.gap > 0);
        if (each.fold == fold && says_a == each.is_in_a) right += 1 / (says_a ? in_a_ : in_b_);
      }
    }
    return right / 2;
  }

 private:
  double in_a_;
  double in_b_;
  std::array<std::vector<Observation>, kFeatures.size()> sorted_;
};

DisplayCheck check_features(const std::vector<std::vector<Measures>>& by_arm, bool only_shading) {
  const Index arms = std::ssize(by_arm);
  DisplayCheck check;
  double least_p = 2;
  for (Index a = 0; a < arms; ++a) {
    for (Index b = a + 1; b < arms; ++b) {
      const ArmPair pair(by_arm[a], by_arm[b], only_shading);
      const auto [feature, threshold] = pair.best_feature();
      if (!(pair.p_of(threshold) < least_p)) continue;
      least_p = pair.p_of(threshold);
      check = {a, b, kFeatures[feature].name, pair.accuracy(), 1, kFeatures[feature].is_of_shading};
    }
  }
  const Index pairs = std::max<Index>(arms * (arms - 1) / 2, 1);
  check.p = std::min(least_p * static_cast<double>(pairs * std::ssize(kFeatures)), 1.0);
  return check;
}

}  // namespace

DisplayCheck check_display(const std::vector<Item>& items, const std::vector<Secret>& secrets,
                           Index arms) {
  std::vector<std::vector<Measures>> by_arm(arms);
  for (std::size_t i = 0; i < secrets.size(); ++i)
    by_arm[secrets[i].arm].push_back(measures_of(items[i]));
  // A leak in the shading is named before any other, since it has a remedy.
  const DisplayCheck of_shading = check_features(by_arm, true);
  return of_shading.fires() ? of_shading : check_features(by_arm, false);
}

std::string finding_of(const DisplayCheck& check, const Plan& plan) {
  if (plan.arms.size() < 2) return {};
  if (check.feature.empty()) return "Apart from their text, the items of all arms look the same.";
  const std::string& a = plan.arms[check.a].name;
  const std::string& b = plan.arms[check.b].name;
  if (check.fires()) {
    return fmt::format(
        "The display can give the arm away. One of its features ({}) tells {} from {} with an "
        "accuracy of {:.0f}%, where chance is 50%.",
        check.feature, a, b, 100 * check.accuracy);
  }
  return fmt::format(
      "Apart from the text itself, nothing in how the items look tells two arms apart "
      "significantly. "
      "The most telling feature has a cross-validated accuracy of {:.0f}%, where chance is 50%.{}",
      100 * check.accuracy,
      plan.neurons < 20 ? " With so few items, only a large difference would have been found."
                        : "");
}

}  // namespace residua::study
