#include "engine/study/registration.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/provenance.h"
#include "engine/core/strings.h"
#include "engine/study/forecast.h"
#include "engine/study/plan_text.h"
#include "engine/study/report_data.h"

namespace residua::study {
namespace {

std::string standing_in_words(const Study& study) {
  const Index answers = std::ssize(study.ratings());
  return fmt::format(
      "The plan was frozen at {}. When Residua {} wrote this, at {}, {}.", study.created(),
      version(), time_now(),
      answers == 0 ? "no answer had been imported"
                   : fmt::format("the study already held {}{}, so this is not a pre-registration",
                                 counted(answers, "answer"),
                                 study.unblinded().empty() ? "" : " and had been unblinded"));
}

std::vector<std::string> hashes_of(const Study& study) {
  std::vector<std::string> lines{"The plan, SHA-256: " + study.plan_hash(),
                                 "The items, SHA-256: " + study.items_hash(),
                                 "The key, salted SHA-256: " + study.key_hash()};
  if (!study.corpus().fingerprint.empty())
    lines.push_back("The corpus's fingerprint: " + study.corpus().fingerprint);
  for (std::size_t i = 0; i < study.plan().arms.size(); ++i) {
    for (Index seed = 0; seed < study.plan().arms[i].seeds(); ++seed) {
      const ModelRecord& model = study.arm_records()[i].model_of(seed);
      std::string line =
          fmt::format("Weights of {}: {}", short_name(model.model), model.weights_hash);
      if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace

std::vector<PlanSection> registration_of(const Study& study) {
  const Plan& plan = study.plan();
  const std::string checks = checks_in_words(plan);
  std::vector<PlanSection> sections{
      {"Status", {standing_in_words(study)}},
      {"Hypothesis",
       split_list(plan.hypothesis.empty() ? "None was stated." : plan.hypothesis, "\n")},
      {"Arms and text", {arms_in_words(study), corpus_in_words(study)}},
      {"Sample and power",
       {sampling_in_words(study), plan.is_registered() ? power_in_words(plan) : ""}},
      {"Task",
       {task_in_words(plan), assignment_in_words(plan),
        (plan.raters.size() == 1 ? "The rater is " : "The raters are ") + in_a_list(plan.raters) +
            "."}},
      {"Instruction to raters",
       split_list(plan.is_registered() ? plan.instruction : first_instruction(plan.task), "\n")},
      {"Leaving answers out",
       {checks.empty() ? "There are no attention checks, and no rater is left out." : checks,
        "Answers that are imported after the lock are reported apart.",
        plan.is_registered() ? "If any person's answers remain, those of models and scripts are "
                               "reported apart too."
                             : ""}},
      {"Blinding",
       {finding_of(study.display_check(), plan),
        plan.asks_guess ? "Raters guess each item's arm, which gives Bang's blinding index."
                        : "Raters are not asked to guess the arm."}},
      {"Analysis", {analysis_in_words(plan)}},
      {"Hashes", hashes_of(study)}};
  for (PlanSection& section : sections) std::erase(section.paragraphs, "");
  return sections;
}

std::string plain_text_of(const std::vector<PlanSection>& sections) {
  std::string text;
  for (const PlanSection& section : sections) {
    text += fmt::format("{}{}\n{}\n", text.empty() ? "" : "\n", section.title,
                        printable_lines(join(section.paragraphs, "\n")));
  }
  return text;
}

Json registration_json(const Study& study) {
  Json json = status_json(study);
  json["items_hash"] = study.items_hash();
  json["answers"] = study.ratings().size();
  for (const PlanSection& section : registration_of(study))
    json["sections"].push_back({{"title", section.title}, {"paragraphs", section.paragraphs}});
  return json;
}

}  // namespace residua::study
