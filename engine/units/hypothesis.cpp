#include "engine/units/hypothesis.h"

#include <algorithm>
#include <set>

#include "engine/core/strings.h"
#include "engine/text/pattern.h"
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

void add_precision(HypothesisTest& test, const UnitReport& report, const Matcher& matcher) {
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
      const auto level = std::ranges::find_if(
          test.levels, [&](const HypothesisLevel& each) { return x >= each.low; });
      if (level == test.levels.end() || !seen.emplace(window, i).second) continue;
      const bool fits = std::ranges::any_of(
          matches, [&](Stretch match) { return i >= match.first && i < match.second; });
      ++level->firings;
      level->fitting += fits ? 1 : 0;
      if (!fits && (!worst || x > snippet.at(*worst))) worst = i;
    }
    if (!worst) continue;
    snippet.marked = *worst;
    test.unexplained.push_back(snippet);
  }
}

void add_recall(HypothesisTest& test, const NeuronIndex& index, const FoldedModel& model,
                const HypothesisRequest& request, const Matcher& matcher, const Task& task) {
  require_same_weights(index, model.model());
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
    throw Error(request.unit.name() + " never rises above zero on this corpus", "Scan more text");
  HypothesisTest test{report.max};
  for (int level = levels::level_of(report.max);
       level > 0 && std::ssize(test.levels) < levels::kKept; --level)
    test.levels.push_back({levels::level_edge(level), levels::level_edge(level + 1)});
  add_precision(test, report, matcher);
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
