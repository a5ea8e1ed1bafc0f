#include "engine/study/report_text.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/provenance.h"
#include "engine/core/strings.h"
#include "engine/study/forecast.h"
#include "engine/study/number_text.h"
#include "engine/study/plan_text.h"

namespace residua::study {
namespace {

std::string bare_percent(const Estimate& share) { return percent_text({share.value}); }

// "+25.0 points (95% interval 7.1 to 40.8; p = 0.010)"
std::string difference_in_words(const Estimate& gap, double p) {
  return fmt::format("{}{} points (95% interval {} to {}; p {}{})", gap.value > 0 ? "+" : "",
                     fixed_text(100 * gap.value, 1), fixed_text(100 * gap.low, 1),
                     fixed_text(100 * gap.high, 1), p < 0.001 ? "" : "= ", p_text(p));
}

// Those whose answers make the main findings.
std::string judges_of(const Report& report) {
  Index people = 0;
  Index others = 0;
  for (std::size_t i = 0; i < report.raters.size(); ++i) {
    if (report.counts[i] && report.raters[i].answered > 0)
      ++(report.raters[i].by.empty() ? people : others);
  }
  if (others == 0) return people == 1 ? "One rater" : fmt::format("{} raters", people);
  if (people > 0) return "People and models together";
  return others == 1 ? "A model or script" : "Models or scripts";
}

std::string agreement_in_words(const Agreement& each, const char* whose) {
  return fmt::format("{:.0f}% on {} ({} kappa {}; Gwet's AC1 {})", 100 * each.raw,
                     counted(each.items, "item"), whose,
                     std::isnan(each.kappa) ? "undefined" : fixed_text(each.kappa, 2),
                     fixed_text(each.ac1, 2));
}

std::string raters_in_words(const Report& report) {
  const Plan& plan = report.study.plan();
  std::vector<std::string> silent;
  std::vector<std::string> excluded;
  for (const RaterProgress& rater : report.raters) {
    if (rater.answered + rater.skipped == 0) silent.push_back(rater.name);
    if (rater.excluded) excluded.push_back(rater.name);
  }
  Index rated = 0;
  Index analysed = 0;
  for (const ArmResult& arm : report.arms) {
    rated += arm.rated;
    analysed += std::llround(arm.share.n);
  }
  const Index all = std::ssize(report.items);
  const Index late = std::ranges::count_if(report.study.ratings(), &Rating::late);
  return paragraph_of(
      {plan.attention_checks == 0 ? ""
       : excluded.empty()         ? "No rater was left out."
                                  : fmt::format("This left out {}.", in_a_list(excluded)),
       silent.empty() ? ""
                      : fmt::format("No answers came from {} before the lock.", in_a_list(silent)),
       caveat_of(report, Among::AllRaters),
       !report.people         ? ""
       : plan.is_registered() ? "The main results are the people's alone."
                              : "The main results pool them with the people, as was planned.",
       analysed == all
           ? fmt::format("All {} were rated and analysed.", counted(all, noun_of(plan)))
           : fmt::format("Of the {}, {} were rated and {} analysed.", counted(all, noun_of(plan)),
                         grouped(rated), grouped(analysed)),
       late > 0 ? fmt::format("What came after the lock ({}) is reported apart.",
                              counted(late, "answer"))
                : "",
       report.agreement.items == 0 ? ""
                                   : fmt::format("Agreement among raters was {}.",
                                                 agreement_in_words(report.agreement, "Fleiss's")),
       report.people_with_models.items == 0
           ? ""
           : fmt::format("Agreement between the people and the models was {}.",
                         agreement_in_words(report.people_with_models, "Cohen's"))});
}

std::string guesses_in_words(const Report& report) {
  const Plan& plan = report.study.plan();
  if (plan.arms.size() < 2) return {};
  if (!plan.asks_guess)
    return "Raters were not asked to guess the arm, so we do not know whether they could tell.";
  if (std::ranges::all_of(report.arms,
                          [](const ArmResult& arm) { return arm.blinding.units == 0; }))
    return "Raters were asked to guess each item's arm, and never named one.";
  const Estimate& index = report.guessing;
  if (std::isnan(index.value)) return "Raters guessed too few items' arms to measure the blinding.";
  return fmt::format(
      "Raters guessed each item's arm {}: Bang's index, averaged over the arms, was {} (95% "
      "interval "
      "{} to {}), where 0 is chance and 1 is always right.",
      index.low > 0      ? "better than chance, so the blinding did not hold"
      : index.high < 0   ? "worse than chance, so they could tell the arms apart but not name them"
      : index.high > 0.3 ? "no better than chance, though the sample cannot rule out a leak"
                         : "no better than chance",
      fixed_text(index.value, 2), fixed_text(index.low, 2), fixed_text(index.high, 2));
}

}  // namespace

const char* outcome_of(TaskKind task) {
  return task == TaskKind::Intruder ? "Intruder found" : "Interpretable";
}

std::string caveat_of(const Report& report, Among among) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < report.raters.size(); ++i) {
    const RaterProgress& rater = report.raters[i];
    if (among == Among::MainFindings && (!report.counts[i] || rater.answered == 0)) continue;
    if (!rater.by.empty()) names.push_back(fmt::format("{} ({})", rater.name, rater.by));
  }
  if (names.empty()) return {};
  return (names.size() == 1 ? "This rater is not a person: " : "These raters are not people: ") +
         join(names, ", ") + ".";
}

std::string result_of(const Report& report) {
  const Plan& plan = report.study.plan();
  const std::optional<Comparison> primary = report.primary(report);
  const Index treated = primary ? primary->a : 0;
  const Proportion& share = report.arms[treated].share;
  if (share.n == 0 || (primary && report.arms[primary->b].share.n == 0))
    return "There is no result, since too few answers could be analysed.";
  const std::string found = fmt::format(
      fmt::runtime(plan.task == TaskKind::Intruder ? "{} found the intruder for {} of the {}s in {}"
                                                   : "{} judged {} of the {}s in {} interpretable"),
      judges_of(report), bare_percent(share), noun_of(plan), plan.arms[treated].name);
  if (!primary) {
    return fmt::format("{} (95% interval {} to {}).", found, fixed_text(100 * share.low, 1),
                       fixed_text(100 * share.high, 1));
  }
  const bool excludes_zero = primary->difference.low > 0 || primary->difference.high < 0;
  const char* verdict =
      primary->p < 0.05 ? ""
      : excludes_zero
          ? ", which is not significant by the planned test, though the interval leaves out zero"
          : ", which is not significant";
  return fmt::format("{}, against {} in {}: a difference of {}{}.", found,
                     bare_percent(report.arms[primary->b].share), plan.arms[primary->b].name,
                     difference_in_words(primary->difference, primary->p), verdict);
}

std::string controls_of(const Report& report) {
  const Plan& plan = report.study.plan();
  const Contrast primary = plan.contrast().value_or(Contrast{});
  const std::string& treatment = plan.arms[primary.treatment].name;
  std::vector<std::string> sentences;
  std::vector<std::string> baselines;
  for (Index i = 0; i < std::ssize(plan.arms); ++i) {
    const Arm& arm = plan.arms[i];
    if ((arm.control || i == primary.treatment || i == primary.baseline) &&
        report.arms[i].one_token.n > 0)
      baselines.push_back(
          fmt::format("{} in {}", bare_percent(report.arms[i].one_token), arm.name));
    const std::optional<Comparison> against = report.between(primary.treatment, i);
    // A control that is the baseline is the result itself, which is judged by its own p-value.
    if (!arm.control || i == primary.baseline || !against || std::isnan(against->p)) continue;
    sentences.push_back(fmt::format(
        "{} reached {}, and {} {}: {}.",
        arm.control == Control::Untrained ? "The untrained network" : "Random directions",
        bare_percent(report.arms[i].share), treatment,
        against->holm_p >= 0.05         ? "does not differ significantly from that"
        : against->difference.value > 0 ? "is above that"
                                        : "is below that",
        replace_all(difference_in_words(against->difference, against->holm_p), "; p",
                    "; Holm's p")));
  }
  if (std::ranges::none_of(plan.arms, [](const Arm& arm) { return arm.control.has_value(); }))
    sentences.emplace_back("The study has no untrained or random control.");
  if (!baselines.empty()) {
    sentences.push_back(
        fmt::format("As a baseline that needs no rater, the share of neurons whose strongest "
                    "examples nearly all peak on one token is {}.",
                    in_a_list(baselines)));
  }
  return paragraph_of(sentences);
}

std::string blinding_of(const Report& report) {
  return paragraph_of({finding_of(report.display, report.study.plan()), guesses_in_words(report)});
}

std::string methods_of(const Report& report) {
  const Study& study = report.study;
  const Plan& plan = study.plan();
  return paragraph_of(
      {plan.hypothesis.empty() ? "" : "Our hypothesis was: " + quoted_sentence(plan.hypothesis),
       arms_in_words(study), corpus_in_words(study), sampling_in_words(study),
       plan.is_registered() ? power_in_words(plan) : "", task_in_words(plan),
       assignment_in_words(plan), checks_in_words(plan), raters_in_words(report),
       blinding_of(report), analysis_in_words(plan),
       fmt::format(
           "The plan (SHA-256 {}…) was frozen on {}, the answers were locked on {}, and the "
           "key (salted SHA-256 {}…) was opened on {}.",
           study.plan_hash().substr(0, 12), study.created().substr(0, 10),
           study.locked().substr(0, 10), study.key_hash().substr(0, 12),
           study.unblinded().substr(0, 10)),
       fmt::format("The study was analysed with Residua {}.", version())});
}

}  // namespace residua::study
