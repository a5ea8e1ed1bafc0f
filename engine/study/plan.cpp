#include "engine/study/plan.h"

#include <charconv>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/study/statistics.h"

namespace residua::study {
namespace {

void check_names(const std::vector<std::string>& names, const char* noun, Index most) {
  if (names.empty() || std::ssize(names) > most)
    throw Error(fmt::format("A study needs from 1 to {} {}s", most, noun), "");
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (trimmed(name).empty() || name.size() > 100 || printable(name) != name) {
      throw Error(
          fmt::format("'{}' cannot be the name of one of the {}s", printable(excerpt(name)), noun),
          "Use one line of UTF-8 text, of 1 to 100 bytes");
    }
    if (!seen.insert(name).second)
      throw Error(fmt::format("Two {}s are called '{}'", noun, name), "Give each its own name");
  }
}

}  // namespace

std::optional<double> Arm::size() const {
  const std::size_t at = name.rfind('@');
  if (at == name.npos || at == 0) return std::nullopt;
  const char* end = name.data() + name.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(name.data() + at + 1, end, value);
  const std::size_t power =
      std::string_view("kmb").find(ascii_lower({stop, static_cast<std::size_t>(end - stop)}));
  if (error != std::errc() || end - stop > 1 || power == name.npos || !(value > 0 && value < 1e15))
    return std::nullopt;
  return stop == end ? value : value * std::pow(1e3, power + 1);
}

std::string Arm::label() const { return size() ? name.substr(0, name.rfind('@')) : name; }

void Plan::validate() const {
  std::vector<std::string> names(arms.size());
  std::ranges::transform(arms, names.begin(), &Arm::name);
  check_names(names, "arm", kMostArms);
  check_names(raters, "rater", kMostRaters);
  if (neurons < 1 || neurons > kMostItems / std::ssize(arms))
    throw Error(fmt::format("A study has from 1 to {} neurons in all", grouped(kMostItems)), "");
  if (overlap < 0 || overlap > std::ssize(raters)) {
    throw Error(fmt::format("A neuron cannot have {} raters", overlap),
                "The study has " + counted(std::ssize(raters), "rater"));
  }
  if (neurons * std::ssize(arms) + raters_per_neuron() - 1 < std::ssize(raters))
    throw Error("Some raters would have nothing to rate", "Sample more neurons, or overlap more");
  if (least_windows < 1 || least_windows > 20)
    throw Error("The rule for dead neurons counts from 1 to 20 windows", "");
  if (tokens_before < 0 || tokens_before > 127 || tokens_after < 0 || tokens_after > 16)
    throw Error("A snippet shows at most 127 tokens before its peak and 16 after", "");
  if (asks_guess && guesses().size() < 2)
    throw Error("Raters can guess the arm only if the arms have two labels or more", "");
}

std::vector<std::string> Plan::guesses() const {
  std::set<std::string> labels;
  for (const Arm& arm : arms) {
    if (asks_guess) labels.insert(arm.label());
  }
  return {labels.begin(), labels.end()};
}

std::string Plan::forecast() const {
  const auto n = static_cast<double>(neurons);
  const Proportion half = wilson(n / 2, n);
  const Estimate gap = newcombe(half, half);
  const double each = n * static_cast<double>(std::ssize(arms) * raters_per_neuron()) /
                      static_cast<double>(std::max<Index>(std::ssize(raters), 1));
  const double minutes = each * static_cast<double>(guide_seconds) / 60;
  return fmt::format(
      "With {} for each arm, a share's 95% interval is at most ±{:.0f} points, and a difference's "
      "±{:.0f}. Each rater has about {}: up to {}.{}",
      counted(neurons, "neuron"), 100 * (half.high - half.low) / 2, 100 * gap.high,
      counted(std::llround(each), "item"),
      minutes < 90 ? counted(std::llround(std::ceil(minutes)), "minute")
                   : counted(std::llround(minutes / 60), "hour"),
      raters_per_neuron() % 2 == 0 ? " An even number of raters can tie, which counts as no." : "");
}

// The names of these fields are their keys in a study's file. The functions below add the rest.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arm, name, index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, arms, raters, neurons, layers, least_windows, overlap,
                                   guide_seconds, tokens_before, tokens_after, whole_words,
                                   asks_guess, seed)

Json to_json(const Plan& plan) {
  Json json = plan;
  json["space"] = plan.space;
  json["after_ln"] = plan.space == kAfterLnSpace;
  json["task"] = name_of(plan.task);
  json["like_training_data"] = plan.like_training_data ? Json(*plan.like_training_data) : Json();
  return json;
}

Plan plan_from(const Json& json) {
  auto plan = json.get<Plan>();
  // Format 1 names no space.
  plan.space = json.value("space", json.at("after_ln").get<bool>() ? kAfterLnSpace : kNeuronSpace);
  plan.task = task_named(json.at("task"));
  if (!json.at("like_training_data").is_null())
    plan.like_training_data = json.at("like_training_data").get<bool>();
  plan.validate();
  return plan;
}

}  // namespace residua::study
