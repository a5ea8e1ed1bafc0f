#include "engine/study/plan.h"

#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/units/spaces/neuron_mixtures.h"

namespace residua::study {
namespace {

constexpr std::size_t kLongestProse = 4000;

std::vector<std::string> names_of(const std::vector<Arm>& arms) {
  std::vector<std::string> names(arms.size());
  std::ranges::transform(arms, names.begin(), &Arm::name);
  return names;
}

void check_registration(const Plan& plan) {
  plan.contrast();
  for (const auto& [text, noun] :
       {std::pair(&plan.instruction, "instruction"), std::pair(&plan.hypothesis, "hypothesis")}) {
    const bool has_controls = std::ranges::any_of(
        *text, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; });
    if (text->size() > kLongestProse || escape_invalid_utf8(*text) != *text || has_controls) {
      throw Error(fmt::format("The {} cannot be stored", noun),
                  fmt::format("Use at most {} bytes of plain text, with no control characters",
                              grouped(kLongestProse)));
    }
  }
  const Expectation& expected = plan.expected;
  for (const double percent : {expected.baseline, expected.treatment, expected.power}) {
    if (!(percent >= 1 && percent <= 99))
      throw Error("Expected shares and the power are percentages, from 1 to 99",
                  "Write 35 for 35%");
  }
  if (expected.baseline == expected.treatment)
    throw Error("The expected shares are equal", "Give the least difference that would matter");
  if (expected.seed_deviation != 0 &&
      !(expected.seed_deviation >= 1 && expected.seed_deviation <= 30)) {
    throw Error("The standard deviation between seeds is 0, or from 1 to 30 percentage points",
                "Write 5 for 5 points");
  }
  if (plan.attention_checks < 0 || plan.attention_checks > kMostChecks)
    throw Error(fmt::format("A study has at most {} attention checks", kMostChecks), "");
  if (plan.attention_checks == 0) return;
  if (plan.most_failed_checks < 0 || plan.most_failed_checks >= plan.attention_checks) {
    throw Error(
        fmt::format("If a rater may fail {} of {}, nobody could be left out",
                    plan.most_failed_checks, counted(plan.attention_checks, "attention check")),
        "Allow fewer failures, or plan more checks");
  }
  if (plan.least_windows < 5)
    throw Error("Attention checks need items of five snippets or more",
                "Require neurons to be active in at least 5 windows");
}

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
  check_names(names_of(arms), "arm", kMostArms);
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
  for (const Arm& arm : arms) {
    if (arm.seeds() > neurons)
      throw Error(fmt::format("The arm '{}' has more seeds than neurons to rate", arm.name), "");
  }
  check_registration(*this);
}

std::vector<std::string> Plan::guesses() const {
  std::set<std::string> labels;
  for (const Arm& arm : arms) {
    if (asks_guess) labels.insert(arm.label());
  }
  return {labels.begin(), labels.end()};
}

void Plan::freeze() {
  if (trimmed(instruction).empty()) instruction = default_instruction(task, shading);
  if (const std::optional<Contrast> primary = contrast()) {
    treatment = arms[primary->treatment].name;
    baseline = arms[primary->baseline].name;
  }
}

void Plan::add_control(Control control) {
  if (arms.empty() || std::ranges::count(arms, control, &Arm::control) > 0) return;
  const std::optional<Contrast> primary = contrast();
  Arm arm = arms[primary ? primary->treatment : 0];
  treatment = arm.name;
  arm.name = label_of(control) + arm.name.substr(arm.label().size());
  arm.control = control;
  if (control == Control::RandomDirections) arm.space = kRandomSpace;
  // A dictionary means nothing on other weights than those that it was trained on.
  if (control == Control::Untrained && is_feature_space(space_of(arm))) arm.space = kNeuronSpace;
  arms.push_back(std::move(arm));
}

std::optional<Contrast> Plan::contrast() const {
  // Without a name: the first arm besides `other`, and one of its size if there is any.
  const auto place_of = [&](const std::string& name, Index other) -> Index {
    if (!name.empty()) {
      const auto found = std::ranges::find(arms, name, &Arm::name);
      if (found != arms.end()) return found - arms.begin();
      throw Error(fmt::format("There is no arm called '{}'", printable(excerpt(name))),
                  "The arms are " + quoted_list(names_of(arms)));
    }
    for (Index i = 0; other >= 0 && i < std::ssize(arms); ++i) {
      if (i != other && !arms[i].control && arms[i].size() == arms[other].size()) return i;
    }
    return other == 0 ? 1 : 0;
  };
  const Index base = place_of(baseline, treatment.empty() ? -1 : place_of(treatment, -1));
  const Index treated = place_of(treatment, base);
  if (arms.size() < 2) return std::nullopt;
  if (treated == base) throw Error("The treatment and the baseline are the same arm", "");
  return Contrast{treated, base};
}

void add_source(std::vector<Arm>& arms, const Arm& arm) {
  const auto same = std::ranges::find(arms, arm.name, &Arm::name);
  if (same == arms.end()) return arms.push_back(arm);
  if (same->space != arm.space) {
    throw Error(fmt::format("The arm '{}' is given two kinds of units", printable(arm.name)),
                "Give each its own label");
  }
  same->other_seeds.push_back(arm.index);
}

std::string twin_arms(const Plan& plan) {
  std::map<std::pair<std::filesystem::path, std::string>, const Arm*> seen;
  for (const Arm& arm : plan.arms) {
    for (Index seed = 0; seed < arm.seeds() && !arm.control; ++seed) {
      std::error_code ignored;
      const auto source = std::filesystem::weakly_canonical(arm.index_of(seed), ignored);
      const Arm* other = seen.try_emplace({source, plan.space_of(arm)}, &arm).first->second;
      if (other == &arm) continue;
      return fmt::format("The arms '{}' and '{}' are the same units of the same model",
                         printable(other->name), printable(arm.name));
    }
  }
  return {};
}

// The names of these fields are their keys in a study's file. The functions below add the rest.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arm, name, index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expectation, baseline, treatment, seed_deviation, power)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, arms, raters, neurons, layers, least_windows, overlap,
                                   guide_seconds, tokens_before, tokens_after, whole_words,
                                   asks_guess, seed)

Json to_json(const Plan& plan) {
  Json json = plan;
  json["space"] = plan.space;
  json["after_ln"] = plan.space == kAfterLnSpace;
  json["task"] = name_of(plan.task);
  json["like_training_data"] = plan.like_training_data ? Json(*plan.like_training_data) : Json();
  if (!plan.is_registered()) return json;
  json.update({{"shading", key_of(plan.shading)},
               {"instruction", plan.instruction},
               {"hypothesis", plan.hypothesis},
               {"treatment", plan.treatment},
               {"baseline", plan.baseline},
               {"expected", plan.expected},
               {"attention_checks", plan.attention_checks},
               {"most_failed_checks", plan.most_failed_checks}});
  for (std::size_t i = 0; i < plan.arms.size(); ++i) {
    const Arm& arm = plan.arms[i];
    json["arms"][i].update({{"other_seeds", arm.other_seeds},
                            {"space", arm.space},
                            {"control", arm.control ? key_of(*arm.control) : ""}});
  }
  return json;
}

Plan plan_from(const Json& json) {
  auto plan = json.get<Plan>();
  // Format 1 names no space.
  plan.space = json.value("space", json.at("after_ln").get<bool>() ? kAfterLnSpace : kNeuronSpace);
  plan.task = task_named(json.at("task"));
  if (!json.at("like_training_data").is_null())
    plan.like_training_data = json.at("like_training_data").get<bool>();
  if (json.contains("instruction")) {
    plan.shading = shading_named(json.at("shading"));
    plan.instruction = json.at("instruction");
    plan.hypothesis = json.at("hypothesis");
    plan.treatment = json.at("treatment");
    plan.baseline = json.at("baseline");
    plan.expected = json.at("expected");
    plan.attention_checks = json.at("attention_checks");
    plan.most_failed_checks = json.at("most_failed_checks");
    for (std::size_t i = 0; i < plan.arms.size(); ++i) {
      const Json& arm = json.at("arms").at(i);
      arm.at("other_seeds").get_to(plan.arms[i].other_seeds);
      plan.arms[i].space = arm.at("space");
      plan.arms[i].control = from_key<Control>(arm.at("control").get<std::string>());
    }
  }
  plan.validate();
  return plan;
}

}  // namespace residua::study
