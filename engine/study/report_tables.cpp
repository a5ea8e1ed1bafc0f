#include "engine/study/report_tables.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/study/number_text.h"
#include "engine/study/plan_text.h"
#include "engine/study/report_text.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {
namespace {

constexpr std::size_t kExampleSnippets = 5;

TextTable shares_table(const Report& report) {
  const Plan& plan = report.study.plan();
  TextTable table{
      "Shares by arm",
      {{"Arm", outcome_of(plan.task), "Share (95% interval)", "One token", "Excluded as failures",
        "Ties", "Skips", "Median time"}},
      "A neuron counts once, by the strict majority of its answers, so a tie is no. “One "
      "token” needs no rater: it is the share whose strongest examples are at least 80% "
      "the same token."};
  if (std::ranges::any_of(report.arms, &ArmResult::ties))
    table.note += " Ties that fall unevenly bias a difference; the one within raters has none.";
  if (std::ranges::any_of(report.arms,
                          [](auto& arm) { return arm.timed > 0 && arm.timed < arm.answers; }))
    table.note += " Beside a time is how many of the answers were timed.";
  if (plan.task == TaskKind::Intruder) table.rows[0].emplace_back("By chance");
  for (std::size_t i = 0; i < report.arms.size(); ++i) {
    const ArmResult& arm = report.arms[i];
    table.rows.push_back({plan.arms[i].name, fraction_text(arm.share), percent_text(arm.share),
                          percent_text({arm.one_token.value}),
                          percent_text({arm.counting_excluded.value}), grouped(arm.ties),
                          grouped(arm.skips),
                          duration_text(arm.median_seconds, arm.timed, arm.answers)});
    if (plan.task == TaskKind::Intruder) table.rows.back().push_back(percent_text({arm.chance}));
  }
  return table;
}

// The primary contrast first. Elsewhere the baseline, a control or the earlier arm is subtracted.
std::vector<Comparison> oriented_comparisons(const Report& report) {
  const Plan& plan = report.study.plan();
  const Contrast primary = plan.contrast().value_or(Contrast{});
  const auto standing_of = [&](Index arm) {
    return arm == primary.treatment  ? 3
           : plan.arms[arm].control  ? 0
           : arm == primary.baseline ? 1
                                     : 2;
  };
  std::vector<Comparison> all = report.comparisons;
  for (Comparison& each : all) {
    if (standing_of(each.a) <= standing_of(each.b)) each = each.reversed();
  }
  std::ranges::stable_sort(all, std::greater(), [&](const Comparison& each) {
    return std::pair(each.a == primary.treatment, each.b == primary.baseline);
  });
  return all;
}

TextTable differences_table(const Report& report) {
  const Plan& plan = report.study.plan();
  TextTable table{"Differences, in points",
                  {{"Arms", "Difference", "p", "Holm p", "Within raters", "CMH p"}},
                  "The first row is the primary contrast. A difference is of majorities, with "
                  "Newcombe's interval and Fisher's test. Within raters is the Mantel-Haenszel "
                  "difference of single answers, which a strict or lenient rater does not bias."};
  if (std::ranges::any_of(plan.arms, [](const Arm& arm) { return arm.seeds() > 1; }))
    table.note += " The difference and its p allow for the seeds; the one within raters does not.";
  bool any_conflict = false;
  for (const Comparison& each : oriented_comparisons(report)) {
    const double p = table.rows.size() == 1 ? each.p : each.holm_p;
    const bool conflicts = (each.difference.low > 0 || each.difference.high < 0) != (p < 0.05);
    any_conflict = any_conflict || conflicts;
    table.rows.push_back({plan.arms[each.a].name + " − " + plan.arms[each.b].name,
                          interval_text(each.difference, 100, 1) + (conflicts ? " *" : ""),
                          p_text(each.p), p_text(each.holm_p),
                          interval_text(each.by_rater.difference, 100, 1),
                          p_text(each.by_rater.p)});
  }
  if (any_conflict) {
    table.note +=
        " * The interval and the test disagree, since Fisher's test is conservative and intervals "
        "are not adjusted. The test decides: p for the primary contrast, and Holm's for the rest.";
  }
  return table;
}

TextTable groups_table(const Report& report) {
  const Plan& plan = report.study.plan();
  TextTable table{"By kind of rater", {{"Arm"}}};
  for (const Arm& arm : plan.arms) table.rows.push_back({arm.name});
  if (const std::optional<Comparison> primary = report.primary(report))
    table.rows.push_back({plan.arms[primary->a].name + " − " + plan.arms[primary->b].name});
  for (const auto& [name, group] :
       {std::pair("People", &report.people), std::pair("Models and scripts", &report.models),
        std::pair("With the raters who were left out", &report.with_excluded)}) {
    if (!group->has_value()) continue;
    const Findings& findings = group->value();
    table.rows[0].emplace_back(name);
    for (std::size_t i = 0; i < plan.arms.size(); ++i)
      table.rows[i + 1].push_back(percent_text(findings.arms[i].share));
    if (const std::optional<Comparison> primary = report.primary(findings))
      table.rows.back().push_back(interval_text(primary->difference, 100, 1));
  }
  return table.rows[0].size() > 1 ? table : TextTable{};
}

TextTable agreement_table(const Report& report) {
  TextTable table{"Agreement",
                  {{"Raters", "Neurons", "Raw", "Kappa", "Gwet's AC1"}},
                  "Kappa is Fleiss's for all, and Cohen's for a pair. It is low or undefined when "
                  "nearly all answers are the same; AC1 is not."};
  const auto add = [&](const std::string& who, const Agreement& each) {
    if (each.items == 0) return;
    table.rows.push_back({who, grouped(each.items), fixed_text(each.raw, 2),
                          fixed_text(each.kappa, 3), fixed_text(each.ac1, 3)});
  };
  add(report.people && report.study.plan().is_registered() ? "All people" : "All",
      report.agreement);
  add("People and models", report.people_with_models);
  for (const PairAgreement& pair : report.pairs)
    add(report.raters[pair.a].name + " and " + report.raters[pair.b].name, pair);
  add("Raters and the one-token baseline", report.with_one_token);
  return table;
}

TextTable blinding_table(const Report& report) {
  const Plan& plan = report.study.plan();
  if (!plan.asks_guess) return {};
  TextTable table{"Blinding",
                  {{"Arm", "Rater", "Neurons", "Bang's index (95% interval)"}},
                  "0 is guessing at random, and 1 always right. Always naming one arm raises its "
                  "index and lowers the others'. “All” leaves out raters who never named an arm."};
  for (std::size_t i = 0; i < report.arms.size(); ++i) {
    const auto add = [&](const std::string& who, const Guessing& own) {
      if (own.units == 0) return;
      table.rows.push_back({plan.arms[i].name, who, grouped(own.units), interval_text(own, 1, 2)});
    };
    add("All", report.arms[i].blinding);
    for (std::size_t rater = 0; report.raters.size() > 1 && rater < report.raters.size(); ++rater)
      add(report.raters[rater].name, report.arms[i].blinding_by_rater[rater]);
  }
  return table;
}

std::vector<TextTable> tables_by_arm(const Report& report) {
  const Plan& plan = report.study.plan();
  TextTable seeds{"Shares by seed",
                  {{"Arm", "Model", outcome_of(plan.task), "Share (95% interval)"}}};
  TextTable flow{"Neurons",
                 {{"Arm", "Model", "Sampled", "Dead", "Too few examples", "Rated", "Analysed"}},
                 "A neuron that every rater skipped is rated but not analysed."};
  TextTable late{"With the answers that came after the lock",
                 {{"Arm", outcome_of(plan.task), "Share (95% interval)"}},
                 "They are in no other result."};
  for (std::size_t i = 0; i < report.arms.size(); ++i) {
    const ArmResult& arm = report.arms[i];
    const ArmRecord& record = report.study.key().arms[i];
    const std::string& name = plan.arms[i].name;
    const Index models = plan.arms[i].seeds();
    for (Index seed = 0; models > 1 && seed < models; ++seed) {
      seeds.rows.push_back({name, short_name(record.model_of(seed).model),
                            fraction_text(arm.by_seed[seed]), percent_text(arm.by_seed[seed])});
    }
    flow.rows.push_back({name, models > 1 ? counted(models, "seed") : short_name(record.model),
                         grouped(plan.neurons + record.dead + record.too_few_examples),
                         grouped(record.dead), grouped(record.too_few_examples), grouped(arm.rated),
                         grouped(std::llround(arm.share.n))});
    if (report.has_late_answers())
      late.rows.push_back(
          {name, fraction_text(arm.counting_late), percent_text(arm.counting_late)});
  }
  return {seeds, flow, late};
}

ExampleItem example_at(const Report& report, Index item) {
  const Study& study = report.study;
  const Secret& secret = study.key().items[item];
  const ItemResult& result = report.items[item];
  std::string caption = fmt::format(
      "{}, {}. {}: {}{}.", study.plan().arms[secret.arm].name, phrase_for(secret.unit),
      outcome_of(study.plan().task), result.votes.is_majority() ? "yes" : "no",
      result.votes.all > 1 ? fmt::format(" ({} of {} said yes)", result.votes.yes, result.votes.all)
                           : "");
  if (study.plan().task == TaskKind::Intruder)
    caption += fmt::format(" It is snippet {}.", secret.intruder + 1);
  if (!result.rules.empty()) caption += " Rule: " + printable(excerpt(result.rules[0]->rule));
  const std::vector<Passage>& all = study.items()[item].snippets;
  std::vector<Passage> shown(std::min(all.size(), kExampleSnippets));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = all[i * all.size() / shown.size()];
  return {caption, shown};
}

}  // namespace

TextTable progress_table(const Study& study) {
  TextTable table{"Raters",
                  {{"Rater", "Answered", "Skipped", "Corrected", "Late", "Median time", "In all"}}};
  const bool has_checks = study.plan().attention_checks > 0;
  if (has_checks) table.rows[0].emplace_back("Checks passed");
  for (const RaterProgress& rater : study.progress()) {
    table.rows.push_back(
        {rater.name + (rater.by.empty() ? "" : " (not a person)"),
         grouped(rater.answered) + " of " + grouped(rater.assigned), grouped(rater.skipped),
         grouped(rater.corrections), grouped(rater.late),
         duration_text(rater.median_seconds, rater.timed, rater.answered + rater.skipped),
         duration_text(rater.total_seconds)});
    if (!has_checks) continue;
    table.rows.back().push_back(fmt::format("{} of {}{}", rater.checks_passed,
                                            rater.checks_passed + rater.checks_failed,
                                            rater.excluded ? ": left out" : ""));
  }
  return table;
}

std::vector<TextTable> tables_of(const Report& report) {
  std::vector<TextTable> tables{shares_table(report),   differences_table(report),
                                groups_table(report),   agreement_table(report),
                                blinding_table(report), progress_table(report.study)};
  std::ranges::move(tables_by_arm(report), std::back_inserter(tables));
  std::erase_if(tables, [](const TextTable& table) { return table.rows.size() < 2; });
  return tables;
}

std::vector<ExampleItem> examples_of(const Report& report) {
  std::map<std::pair<Index, bool>, Index> firsts;
  for (Index item = 0; item < std::ssize(report.items); ++item) {
    if (const Votes& votes = report.items[item].votes; votes.all > 0)
      firsts.try_emplace({report.study.key().items[item].arm, !votes.is_majority()}, item);
  }
  std::vector<ExampleItem> examples(firsts.size());
  std::ranges::transform(firsts, examples.begin(),
                         [&](const auto& each) { return example_at(report, each.second); });
  return examples;
}

std::string terminal_text_of(const Report& report) {
  std::string text;
  for (const std::string& paragraph :
       {result_of(report), controls_of(report), blinding_of(report)}) {
    if (!paragraph.empty()) text += printable(paragraph) + "\n\n";
  }
  for (const std::string& warning : report.study.warnings()) {
    if (!report.display.fires() ||
        !warning.starts_with(finding_of(report.display, report.study.plan())))
      text += printable(warning) + "\n\n";
  }
  for (const TextTable& table : tables_of(report)) text += to_text(table) + "\n";
  text += "Example items\n";
  for (const ExampleItem& example : examples_of(report)) {
    text += printable(example.caption) + "\n";
    for (const Passage& snippet : example.snippets)
      text += fmt::format("    {}\n", shaded_line(snippet, report.study.plan().shading));
  }
  return text + "\nMethods\n" + printable(methods_of(report)) + "\n";
}

}  // namespace residua::study
