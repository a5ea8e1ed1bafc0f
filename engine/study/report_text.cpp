#include "engine/study/report_text.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/provenance.h"
#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {
namespace {

constexpr const char* kUndefined = "–";

std::string fixed(double value, int decimals) {
  return std::isnan(value) ? kUndefined
                           : replace_all(fmt::format("{:.{}f}", value + 0.0, decimals), "-", "−");
}

std::string with_interval(const Estimate& e, double scale, int decimals, const char* unit = "") {
  if (std::isnan(e.value)) return kUndefined;
  const std::string value = fixed(e.value * scale, decimals) + unit;
  return std::isnan(e.low) ? value
                           : fmt::format("{} ({} to {})", value, fixed(e.low * scale, decimals),
                                         fixed(e.high * scale, decimals));
}

std::string percent(const Estimate& share) { return with_interval(share, 100, 1, "%"); }

std::string fraction(const Proportion& share) {
  return fmt::format("{:.0f} of {:.0f}", share.yes, share.n);
}

std::string p_value(double p) { return p < 0.001 ? "< 0.001" : fixed(p, 3); }

std::string duration(double seconds) {
  if (std::isnan(seconds)) return kUndefined;
  return seconds < 120    ? fmt::format("{:.0f} s", seconds)
         : seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

TextTable shares_table(const Report& report) {
  const Plan& plan = report.study.plan();
  TextTable table{"Shares by arm",
                  {{"Arm", outcome_of(plan.task), "Share (95% interval)", "Excluded as failures",
                    "Ties", "Skips", "Median time"}},
                  "A neuron counts once, by the strict majority of its answers, so a tie is no. "
                  "Intervals are Wilson's."};
  if (std::ranges::any_of(report.arms, &ArmResult::ties))
    table.note += " Ties that fall unevenly bias a difference; the one within raters has none.";
  if (plan.task == TaskKind::Intruder) table.rows[0].emplace_back("By chance");
  for (std::size_t i = 0; i < report.arms.size(); ++i) {
    const ArmResult& arm = report.arms[i];
    table.rows.push_back({plan.arms[i].name, fraction(arm.share), percent(arm.share),
                          percent(arm.counting_excluded), grouped(arm.ties), grouped(arm.skips),
                          duration(arm.median_seconds)});
    if (plan.task == TaskKind::Intruder) table.rows.back().push_back(percent({arm.chance}));
  }
  return table;
}

TextTable differences_table(const Report& report) {
  const Plan& plan = report.study.plan();
  TextTable table{"Differences, in points",
                  {{"Arms", "Difference", "Fisher p", "Holm p", "Within raters", "CMH p"}},
                  "The difference is of majorities, with Newcombe's interval. Within raters is the "
                  "Mantel-Haenszel difference of single answers, which a strict or lenient rater "
                  "does not bias."};
  for (const Comparison& each : report.comparisons) {
    table.rows.push_back({plan.arms[each.a].name + " − " + plan.arms[each.b].name,
                          with_interval(each.difference, 100, 1), p_value(each.fisher_p),
                          p_value(each.holm_p), with_interval(each.by_rater.difference, 100, 1),
                          p_value(each.by_rater.p)});
  }
  return table;
}

TextTable agreement_table(const Report& report) {
  TextTable table{"Agreement",
                  {{"Raters", "Neurons", "Raw", "Kappa", "Gwet's AC1"}},
                  "Kappa is Fleiss's for all, and Cohen's for a pair. It is low or undefined when "
                  "nearly all answers are the same; AC1 is not."};
  const auto add = [&](const std::string& who, const Agreement& each) {
    table.rows.push_back(
        {who, grouped(each.items), fixed(each.raw, 2), fixed(each.kappa, 3), fixed(each.ac1, 3)});
  };
  if (report.pairs.size() > 1) add("All", report.agreement);
  for (const PairAgreement& pair : report.pairs)
    add(report.raters[pair.a].name + " and " + report.raters[pair.b].name, pair);
  return table;
}

std::vector<TextTable> tables_by_arm(const Report& report) {
  const Plan& plan = report.study.plan();
  TextTable flow{"Neurons",
                 {{"Arm", "Model", "Sampled", "Dead", "Too few examples", "Rated", "Analysed"}},
                 "A neuron that every rater skipped is rated but not analysed."};
  TextTable blinding{"Blinding",
                     {{"Arm", "Neurons guessed", "Bang's index (95% interval)"}},
                     "0 is guessing at random, and 1 always right."};
  TextTable late{"With the answers that came after the lock",
                 {{"Arm", outcome_of(plan.task), "Share (95% interval)"}},
                 "They are in no other result."};
  for (std::size_t i = 0; i < report.arms.size(); ++i) {
    const ArmResult& arm = report.arms[i];
    const ArmRecord& record = report.study.key().arms[i];
    const std::string& name = plan.arms[i].name;
    const fs::path model = record.model;
    flow.rows.push_back({name, (model.has_filename() ? model : model.parent_path()).filename(),
                         grouped(plan.neurons + record.dead + record.too_few_examples),
                         grouped(record.dead), grouped(record.too_few_examples), grouped(arm.rated),
                         grouped(std::llround(arm.share.n))});
    if (plan.asks_guess)
      blinding.rows.push_back({name, grouped(arm.guessed), with_interval(arm.blinding, 1, 2)});
    if (report.has_late_answers())
      late.rows.push_back({name, fraction(arm.counting_late), percent(arm.counting_late)});
  }
  return {flow, blinding, late};
}

std::string layers_in_words(const std::vector<Index>& layers) {
  if (layers.size() > 2 && layers.back() - layers.front() + 1 == std::ssize(layers))
    return fmt::format("layers {} to {}", layers.front(), layers.back());
  return fmt::format("layer{} {}", layers.size() == 1 ? "" : "s", fmt::join(layers, ", "));
}

std::string task_sentence(const Plan& plan) {
  if (plan.task == TaskKind::Intruder) {
    return "Raters saw four of a neuron's strongest snippets and one on whose marked token it was "
           "silent, with decoy shading, and picked the intruder.";
  }
  const bool spectrum = plan.task == TaskKind::Spectrum;
  return fmt::format(
      "Raters saw a neuron's {} strongest snippets, and called it interpretable if one rule "
      "explained at least 80% of the strongest firings.{}",
      spectrum ? std::min<Index>(plan.least_windows, 10) : plan.least_windows,
      spectrum ? " If so, they stated the rule and marked 16 unshaded examples, drawn from across "
                 "the activation range, as fitting it or not."
               : "");
}

}  // namespace

const char* outcome_of(TaskKind task) {
  return task == TaskKind::Intruder ? "Intruder found" : "Interpretable";
}

std::string caveat_of(const Report& report) {
  std::vector<std::string> names;
  for (const RaterProgress& rater : report.raters) {
    if (!rater.by.empty()) names.push_back(fmt::format("{} ({})", rater.name, rater.by));
  }
  if (names.empty()) return {};
  return (names.size() == 1 ? "This rater is not a person: " : "These raters are not people: ") +
         join(names, ", ") + ".";
}

TextTable progress_table(const Study& study) {
  TextTable table{"Raters",
                  {{"Rater", "Answered", "Skipped", "Corrected", "Late", "Median time", "In all"}}};
  for (const RaterProgress& rater : study.progress()) {
    table.rows.push_back({rater.name + (rater.by.empty() ? "" : " (not a person)"),
                          grouped(rater.answered) + " of " + grouped(rater.assigned),
                          grouped(rater.skipped), grouped(rater.corrections), grouped(rater.late),
                          duration(rater.median_seconds), duration(rater.total_seconds)});
  }
  return table;
}

std::vector<TextTable> tables_of(const Report& report) {
  std::vector<TextTable> tables{shares_table(report), differences_table(report),
                                agreement_table(report), progress_table(report.study)};
  std::ranges::move(tables_by_arm(report), std::back_inserter(tables));
  std::erase_if(tables, [](const TextTable& table) { return table.rows.size() < 2; });
  return tables;
}

std::string methods_of(const Report& report) {
  const Study& study = report.study;
  const Plan& plan = study.plan();
  Index excluded = 0;
  Index rated = 0;
  Index analysed = 0;
  std::vector<std::string> arms;
  for (std::size_t i = 0; i < plan.arms.size(); ++i) {
    const ArmRecord& record = study.key().arms[i];
    excluded += record.dead + record.too_few_examples;
    rated += report.arms[i].rated;
    analysed += std::llround(report.arms[i].share.n);
    arms.push_back(plan.arms[i].name + " (" + layers_in_words(record.layers) + ")");
  }
  const Index late = std::ranges::count_if(study.ratings(), &Rating::late);
  const Index active = std::ranges::count_if(
      report.raters, [](const RaterProgress& each) { return each.answered + each.skipped > 0; });
  constexpr const char* kAnalysis =
      "A neuron counts once, by the strict majority of its answers. Shares have Wilson 95% "
      "intervals; differences have Newcombe intervals and Fisher's exact test, and are also "
      "stratified by rater (Mantel-Haenszel, with each neuron's answers sharing a weight of one).";
  std::vector<std::string> sentences{
      fmt::format("We drew neurons at random (seed {}) until each arm had {}: {}.", plan.seed,
                  grouped(plan.neurons), join(arms, ", ")),
      base_of(plan.space) == kNeuronSpace
          ? ""
          : fmt::format("Here a neuron is a unit of the space '{}'.", printable(plan.space)),
      fmt::format("Activations were taken on {}, {}.", study.corpus(),
                  !plan.like_training_data ? "whose likeness to the training data was not assessed"
                  : *plan.like_training_data ? "which we judge to resemble the training data"
                                             : "which we judge not to resemble the training data"),
      std::ranges::any_of(study.key().arms, &ArmRecord::has_ln)
          ? fmt::format("Where a LayerNorm follows the neurons, they were read {} it.",
                        plan.space == kAfterLnSpace ? "after" : "before")
          : "",
      fmt::format("Of {} sampled, we excluded {} (positive in fewer than {}, or with too few "
                  "examples), had {} rated and analysed {}.",
                  counted(plan.neurons * std::ssize(plan.arms) + excluded, "neuron"),
                  grouped(excluded), counted(plan.least_windows, "window"), grouped(rated),
                  grouped(analysed)),
      task_sentence(plan),
      fmt::format("A snippet showed {} tokens before its peak and {} after, shaded in {} steps of "
                  "the neuron's own maximum, with negative values as zero{}.",
                  plan.tokens_before, plan.tokens_after, kFullShade,
                  plan.whole_words ? "; whole words were shaded, to hide the tokenizers" : ""),
      fmt::format(
          "Each neuron was assigned to {} of {}, of whom {} gave answers; each had the "
          "items in an order of their own, with no sign of the arm, and a guide of {} each.",
          plan.raters_per_neuron(), counted(std::ssize(plan.raters), "rater"), active,
          counted(plan.guide_seconds, "second")),
      caveat_of(report),
      fmt::format("The plan was frozen on {}, the answers were locked on {}, and the key (salted "
                  "SHA-256 {}…) was opened on {}.",
                  study.created().substr(0, 10), study.locked().substr(0, 10),
                  study.key_hash().substr(0, 12), study.unblinded().substr(0, 10)),
      late > 0
          ? fmt::format("What came after the lock ({}) is reported apart.", counted(late, "answer"))
          : "",
      kAnalysis,
      plan.asks_guess ? "Raters also guessed each item's arm, which gives Bang's blinding index."
                      : "Raters were not asked to guess the arm, so blinding was not measured.",
      "Each arm is one trained model, so the results describe these models only.",
      fmt::format("The study was analysed with Residua {}.", version())};
  std::erase(sentences, "");
  return join(sentences, " ");
}

}  // namespace residua::study
