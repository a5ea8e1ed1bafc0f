#include "engine/units/hypothesis.h"

#include <algorithm>
#include <set>

#include "engine/core/strings.h"
#include "engine/text/pattern.h"
#include "engine/units/precision.h"
#include "engine/units/spaces/registry.h"
#include "engine/units/unit_weights.h"

namespace residua {
namespace {

constexpr Index kShownMisses = 8;
constexpr Index kShownAfter = 6;

// The positions from `first` up to `second`.
using Stretch = std::pair<Index, Index>;

class Matcher {
 public:
  Matcher(const NeuronIndex& index, const std::string& regex) : index_(index) {
    if (regex.empty())
      throw Error("There is no regular expression",
                  "Write what the neuron should fire on, such as \\d+");
    try {
      pattern_ = Pattern::regex(regex, "The test");
    } catch (const Error& error) {
      throw Error(error.problem(),
                  "Put a backslash before any of \\ ^ $ . | ? * + ( ) [ { that is meant as itself");
    }
  }

  Index first_position() const { return index_.info().provenance.start_token ? 1 : 0; }

  std::vector<Stretch> find(const Window& window) const {
    std::string text;
    std::vector<std::size_t> ends;
    for (Index i = first_position(); i < std::ssize(window.ids); ++i) {
      text.append(index_.info().has_tokenizer ? "" : " ")
          .append(index_.token_texts()[window.ids[i]]);
      ends.push_back(text.size());
    }
    // A window can begin or end inside a character.
    for (std::size_t at = 0; at < text.size();) {
      const CodePoint next = first_code_point(std::string_view(text).substr(at));
      if (!next.valid) text[at] = '\x1A';
      at += next.length;
    }
    const auto position = [&](std::size_t byte) {
      return first_position() + (std::ranges::upper_bound(ends, byte) - ends.begin());
    };
    std::vector<Stretch> found;
    try {
      for (const ByteRange match : pattern_.find_all(text))
        found.emplace_back(position(match.begin), position(match.end - 1) + 1);
    } catch (const Error&) {
      throw Error("The regular expression takes too long to match",
                  "Avoid a repeat inside a repeat, such as (a+)+");
    }
    return found;
  }

 private:
  const NeuronIndex& index_;
  Pattern pattern_;
};

bool is_in_a_match(const std::vector<Stretch>& matches, Index position) {
  return std::ranges::any_of(
      matches, [&](Stretch match) { return position >= match.first && position < match.second; });
}

// The level that an activation is at; one past the last if it is below them all.
std::size_t level_number(const HypothesisTest& test, float x) {
  return std::ranges::find_if(test.levels,
                              [&](const HypothesisLevel& each) { return x >= each.low; }) -
         test.levels.begin();
}

// About as much work for any model: a few seconds on a laptop.
Index affordable_windows(const Architecture& a, const Unit& unit, Index window) {
  const double products = 12.0 * static_cast<double>(a.d_model * a.d_model * (unit.layer + 1));
  const double tokens = std::clamp(3e11 / products, 2048.0, 100'000.0);
  return static_cast<Index>(tokens) / window + 1;
}

// The index lists its windows in the order of their hashes, so the first are a random sample.
std::vector<Snippet> random_windows(HypothesisTest& test, const NeuronIndex& index,
                                    const FoldedModel& model, const HypothesisRequest& request,
                                    const Task& task) {
  require_same_weights(index, model.model());
  const IndexInfo& info = index.info();
  const Index wanted = request.windows > 0
                           ? request.windows
                           : affordable_windows(model.architecture(), request.unit, info.window);
  std::vector<Snippet> drawn;
  std::vector<std::vector<TokenId>> texts;
  Index kept = 0;
  index.for_each_window([&](const Window& window) {
    task.check();
    kept += std::ssize(window.ids) - (info.provenance.start_token ? 1 : 0);
    if (std::ssize(drawn) < wanted) {
      drawn.push_back({window});
      texts.push_back(window.ids);
    }
    return true;
  });
  std::vector<std::vector<float>> values = activations_of(model, request.unit, texts, task);
  for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i].activations = std::move(values[i]);
  test.windows = std::ssize(drawn);
  test.text_kept = static_cast<double>(kept) / static_cast<double>(info.tokens());
  return drawn;
}

void add_precision(HypothesisTest& test, const UnitReport& report,
                   const std::vector<Snippet>& drawn, const Matcher& matcher) {
  std::vector<PrecisionTally> tallies(test.levels.size());
  const auto add = [&](const Snippet& snippet, Stretch positions, bool is_random) {
    const std::vector<Stretch> matches = matcher.find(snippet);
    const Index window = snippet.id();
    for (Index i = std::max(positions.first, matcher.first_position()); i < positions.second; ++i) {
      if (const std::size_t level = level_number(test, snippet.at(i)); level < tallies.size())
        tallies[level].add(window, i, is_in_a_match(matches, i), is_random);
    }
  };
  for (const Snippet& each : report.strongest) add(each, {0, std::ssize(each.ids)}, false);
  // Only a sample's marked token was drawn at random. Its neighbours came with it.
  for (const Interval& interval : report.intervals) {
    for (const Snippet& each : interval.samples) add(each, {each.marked, each.marked + 1}, true);
  }
  for (const Snippet& each : drawn) add(each, {0, std::ssize(each.ids)}, true);
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    HypothesisLevel& level = test.levels[i];
    const auto interval = std::ranges::find(report.intervals, level.low, &Interval::low);
    level.firings = tallies[i].seen();
    level.fitting = tallies[i].fitting();
    level.tokens =
        std::max(interval == report.intervals.end() ? 0 : interval->tokens, level.firings);
    level.precision = tallies[i].precision(level.tokens);
  }
}

void add_unexplained(HypothesisTest& test, const UnitReport& report, const Matcher& matcher) {
  std::vector<Snippet> stored = report.strongest;
  for (const Interval& interval : report.intervals)
    stored.insert(stored.end(), interval.samples.begin(), interval.samples.end());
  std::set<std::pair<Index, Index>> seen;
  for (Snippet& snippet : stored) {
    const std::vector<Stretch> matches = matcher.find(snippet);
    const Index window = snippet.id();
    std::optional<Index> worst;
    for (Index i = std::max(snippet.first, matcher.first_position());
         i < snippet.first + std::ssize(snippet.activations); ++i) {
      const float x = snippet.at(i);
      if (level_number(test, x) == test.levels.size() || !seen.emplace(window, i).second) continue;
      if (!is_in_a_match(matches, i) && (!worst || x > snippet.at(*worst))) worst = i;
    }
    if (!worst) continue;
    snippet.marked = *worst;
    test.unexplained.push_back(snippet);
  }
}

void add_recall(HypothesisTest& test, const NeuronIndex& index, const FoldedModel& model,
                const HypothesisRequest& request, const Matcher& matcher, const Task& task) {
  std::vector<Snippet> found;
  std::vector<Stretch> stretches;
  std::vector<std::vector<TokenId>> texts;
  index.for_each_window([&](const Window& window) {
    task.check();
    const std::vector<Stretch> matches = matcher.find(window);
    if (matches.empty()) return true;
    const Stretch match = stretches.emplace_back(matches[mixed(window.id(), 0) % matches.size()]);
    texts.emplace_back(window.ids.begin(), window.ids.begin() + std::min(match.second + kShownAfter,
                                                                         std::ssize(window.ids)));
    found.push_back({window});
    return std::ssize(found) < request.matches;
  });
  std::vector<std::vector<float>> values = activations_of(model, request.unit, texts, task);
  test.matches = std::ssize(found);
  for (Index i = 0; i < test.matches; ++i) {
    Snippet& snippet = found[i];
    snippet.activations = std::move(values[i]);
    const auto begin = snippet.activations.begin();
    snippet.marked =
        std::max_element(begin + stretches[i].first, begin + stretches[i].second) - begin;
    for (HypothesisLevel& level : test.levels)
      level.reaching += snippet.at(snippet.marked) >= level.low ? 1 : 0;
    if (snippet.at(snippet.marked) < test.max / 4) test.missed.push_back(snippet);
  }
}

}  // namespace

HypothesisTest test_hypothesis(const NeuronIndex& index, const FoldedModel* model,
                               const HypothesisRequest& request, const Task& task) {
  const Matcher matcher(index, request.regex);
  const UnitReport report = index.report(request.unit);
  if (!(report.max > 0))
    throw Error(request.unit.label() + " never rises above zero on this corpus", "Scan more text");
  HypothesisTest test{report.max};
  for (int level = levels::level_of(report.max);
       level > 0 && std::ssize(test.levels) < levels::kKept; --level)
    test.levels.push_back({levels::level_edge(level), levels::level_edge(level + 1)});
  std::vector<Snippet> drawn;
  if (model != nullptr) drawn = random_windows(test, index, *model, request, task);
  add_precision(test, report, drawn, matcher);
  add_unexplained(test, report, matcher);
  if (model != nullptr && !traits_of(request.unit.space).is_length)
    add_recall(test, index, *model, request, matcher, task);
  const auto marked = [](const Snippet& snippet) { return snippet.at(snippet.marked); };
  std::ranges::stable_sort(test.unexplained, std::greater(), marked);
  std::ranges::stable_sort(test.missed, {}, marked);
  for (auto* list : {&test.unexplained, &test.missed})
    list->resize(std::min(kShownMisses, std::ssize(*list)));
  return test;
}

}  // namespace residua
