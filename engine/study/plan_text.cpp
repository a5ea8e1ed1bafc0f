#include "engine/study/plan_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/checkpoint/untrained.h"
#include "engine/core/strings.h"
#include "engine/study/item_maker.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {
namespace {

std::string layers_in_words(const std::vector<Index>& layers) {
  if (layers.size() > 2 && layers.back() - layers.front() + 1 == std::ssize(layers))
    return fmt::format("layers {} to {}", layers.front(), layers.back());
  return fmt::format("layer{} {}", layers.size() == 1 ? "" : "s",
                     fmt::join(layers, layers.size() == 2 ? " and " : ", "));
}

std::string units_in_words(const Plan& plan, const Arm& arm, const ArmRecord& record) {
  const std::string& space = plan.space_of(arm);
  if (!record.dictionary.empty()) return "features of " + record.dictionary;
  if (base_of(space) != kNeuronSpace)

    return traits_of(space).noun + "s" + traits_of(space).qualifier;
  if (!record.has_ln) return "neurons";
  return space == kAfterLnSpace ? "neurons after the LayerNorm" : "neurons before the LayerNorm";
}

std::string arm_in_words(const Plan& plan, const Arm& arm, const ArmRecord& record) {
  std::vector<std::string> models(arm.seeds());
  for (Index seed = 0; seed < arm.seeds(); ++seed)
    models[seed] = short_name(record.model_of(seed).model);
  return fmt::format("{} ({}, in {} of {})", arm.name, units_in_words(plan, arm, record),
                     layers_in_words(record.layers), in_a_list(models));
}

bool has_seeds(const Plan& plan) {
  return std::ranges::any_of(plan.arms, [](const Arm& arm) { return arm.seeds() > 1; });
}

bool has_control(const Plan& plan, Control control) {
  return std::ranges::count(plan.arms, control, &Arm::control) > 0;
}

}  // namespace

const char* noun_of(const Plan& plan) {
  const bool all_neurons = std::ranges::all_of(plan.arms, [&](const Arm& arm) {
    return arm.control || base_of(plan.space_of(arm)) == kNeuronSpace;
  });
  return all_neurons ? "neuron" : "unit";
}

std::string short_name(const std::string& model) {
  if (model.starts_with(kUntrainedPrefix))
    return "untrained " + short_name(model.substr(kUntrainedPrefix.size()));
  const fs::path path = model;
  return (path.has_filename() ? path : path.parent_path()).filename();
}

std::string in_a_list(std::vector<std::string> parts) {
  if (parts.size() < 2) return join(parts, "");
  const std::string last = parts.back();
  parts.pop_back();
  return join(parts, ", ") + " and " + last;
}

std::string quoted_sentence(const std::string& text) {
  const std::string line = join(split_list(text, "\n"), " ");
  const bool has_end = line.ends_with('.') || line.ends_with('?') || line.ends_with('!');
  return fmt::format("“{}”{}", line, has_end ? "" : ".");
}

std::string paragraph_of(std::vector<std::string> sentences) {
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string arms_in_words(const Study& study) {
  const Plan& plan = study.plan();
  std::vector<std::string> arms(plan.arms.size());
  for (std::size_t i = 0; i < arms.size(); ++i)
    arms[i] = arm_in_words(plan, plan.arms[i], study.arm_records()[i]);
  return paragraph_of(
      {arms.size() == 1
           ? fmt::format("The study has one arm, {}.", arms[0])
           : fmt::format("The study compares {} arms: {}.", arms.size(), in_a_list(arms)),
       has_control(plan, Control::Untrained)
           ? "The untrained control has the treatment's architecture and random weights."
           : "",
       has_control(plan, Control::RandomDirections)
           ? "A random direction is a Gaussian combination of a layer's neurons in the treatment."
           : "",
       has_seeds(plan) ? "" : "Each arm is one model, so the results describe these models only."});
}

std::string corpus_in_words(const Study& study) {
  const std::optional<bool>& alike = study.plan().like_training_data;
  return paragraph_of({fmt::format("Activations were recorded on {}.", study.corpus().description),
                       study.corpus().is_cut
                           ? "We took the first tokens up to that limit, and read no later text."
                           : "",
                       !alike   ? "We did not assess how closely it resembles the training data."
                       : *alike ? "We judge it to resemble the training data."
                                : "We judge it not to resemble the training data."});
}

std::string sampling_in_words(const Study& study) {
  const Plan& plan = study.plan();
  Index excluded = 0;
  for (const ArmRecord& arm : study.arm_records()) excluded += arm.dead + arm.too_few_examples;
  const std::string noun = noun_of(plan);
  return fmt::format(
      "We drew {} at random for each arm (seed {}){}. A {} that was positive in fewer than {}, or "
      "had "
      "too few examples, was replaced by another; this happened to {} of the {} drawn.",
      counted(plan.neurons, noun), plan.seed,
      has_seeds(plan) ? ", shared evenly among its models" : "", noun,
      counted(plan.least_windows, "window"), excluded == 0 ? "none" : grouped(excluded),
      grouped(plan.neurons * std::ssize(plan.arms) + excluded));
}

std::string task_in_words(const Plan& plan) {
  const std::string noun = noun_of(plan);
  const bool is_reworded =
      plan.is_registered() && plan.instruction != default_instruction(plan.task, plan.shading);
  return paragraph_of(
      {plan.task == TaskKind::Intruder
           ? fmt::format(
                 "A rater sees four of a {}'s strongest snippets and a decoy, on whose marked "
                 "token it is silent, and picks the decoy.",
                 noun)
           : fmt::format("A rater sees a {}'s {} strongest snippets, and {}.", noun,
                         snippets_shown(plan),
                         is_reworded ? "judges whether it is interpretable"
                                     : "calls it interpretable if one rule explains at least 80% "
                                       "of those firings"),
       plan.task == TaskKind::Spectrum
           ? fmt::format("If it is, they state the rule and mark {} unshaded examples, drawn from "
                         "across the range of activation, as fitting it or not.",
                         kSpectrumExamples)
           : "",
       is_reworded ? "The instruction reads: " + quoted_sentence(plan.instruction) : "",
       fmt::format("A snippet shows {} before its peak and {} after, {}.",
                   counted(plan.tokens_before, "token"), plan.tokens_after,
                   plan.shading == Shading::Peak
                       ? "with only the peak marked"
                       : fmt::format("shaded in {} steps of the {}'s own maximum, with negative "
                                     "values as zero",
                                     kFullShade, noun)),
       plan.whole_words ? "To hide the tokenizers, whole words were shaded." : ""});
}

std::string assignment_in_words(const Plan& plan) {
  const Index raters = std::ssize(plan.raters);
  return fmt::format(
      "{}, unlabelled and in a random order, with a guide of {} for each.",
      raters == 1 ? "One rater is given all the items"
      : plan.raters_per_neuron() == raters
          ? fmt::format("Each of the {} raters is given all the items", raters)
          : fmt::format("Each item is given to {} of {} raters", plan.raters_per_neuron(), raters),
      counted(plan.guide_seconds, "second"));
}

std::string checks_in_words(const Plan& plan) {
  if (plan.attention_checks == 0) return {};
  return fmt::format(
      "Among each rater's items {} {}, made to have one plain answer; a rater who fails or skips "
      "{} is "
      "left out.",
      plan.attention_checks == 1 ? "is" : "are", counted(plan.attention_checks, "attention check"),
      plan.most_failed_checks == 0 ? "any" : fmt::format("more than {}", plan.most_failed_checks));
}

std::string analysis_in_words(const Plan& plan) {
  const std::optional<Contrast> primary = plan.contrast();
  constexpr const char* kBaseline =
      "A baseline that needs no rater is the share whose strongest examples are at least 80% one "
      "token.";
  const bool has_panel = plan.raters_per_neuron() > 1;
  return paragraph_of(
      {has_panel
           ? fmt::format("A {} counts once, as a yes if a strict majority of its answers are.",
                         noun_of(plan))
           : "",
       "Shares have Wilson 95% intervals.",
       primary ? fmt::format("The primary contrast{} is {} minus {}, with Newcombe's interval and "
                             "Fisher's exact test, two-sided at the 5% level.",
                             plan.is_registered() ? "" : ", which the plan did not name,",
                             plan.arms[primary->treatment].name, plan.arms[primary->baseline].name)
               : "",
       plan.arms.size() > 2 ? "Other contrasts are secondary, and Holm's method adjusts their "
                              "p-values for all the contrasts made."
                            : "",
       has_seeds(plan)
           ? "Where an arm has several models, intervals are widened to the t interval "
             "with errors clustered by model (Welch's, for a difference), and the larger "
             "of the two p-values counts."
           : "",
       primary && plan.raters.size() > 1
           ? "Differences are also stratified by rater (Mantel-Haenszel)."
           : "",
       kBaseline});
}

}  // namespace residua::study
