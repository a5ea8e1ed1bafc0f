#include "engine/study/report_data.h"

#include <set>

#include <nlohmann/json.hpp>

#include "engine/study/forecast.h"
#include "engine/study/one_token.h"
#include "engine/study/report_text.h"

namespace residua::study {
namespace {

Json interval_json(const Estimate& e) {
  return {{"value", e.value}, {"low", e.low}, {"high", e.high}};
}

Json share_json(const Proportion& share, const Json& more = Json::object()) {
  Json json{{"n", std::llround(share.n)},
            {"yes", std::llround(share.yes)},
            {"share", share.value},
            {"low", share.low},
            {"high", share.high}};
  json.update(more);
  return json;
}

Json agreement_json(const Agreement& each) {
  return {{"n", each.items}, {"raw", each.raw}, {"kappa", each.kappa}, {"ac1", each.ac1}};
}

Json comparison_json(const Plan& plan, const Comparison& each) {
  return {{"a", plan.arms[each.a].name},
          {"b", plan.arms[each.b].name},
          {"difference", interval_json(each.difference)},
          {"p", each.p},
          {"fisher_p", each.fisher_p},
          {"holm_p", each.holm_p},
          {"within_raters", interval_json(each.by_rater.difference)},
          {"cmh_p", each.by_rater.p}};
}

Json primary_json(const Report& report, const Findings& findings) {
  const std::optional<Comparison> primary = report.primary(findings);
  return primary ? comparison_json(report.study.plan(), *primary) : Json();
}

Json group_json(const Report& report, const std::optional<Findings>& group) {
  if (!group) return {};
  Json json{{"arms", Json::array()}, {"primary", primary_json(report, *group)}};
  for (std::size_t i = 0; i < group->arms.size(); ++i)
    json["arms"].push_back(
        share_json(group->arms[i].share, {{"name", report.study.plan().arms[i].name}}));
  return json;
}

Json spectrum_json(const std::array<Spectrum, 2>& misfits, const char* key,
                   std::span<const double> bands) {
  Json list = Json::array();
  for (std::size_t site = 0; site < misfits.size(); ++site) {
    for (std::size_t band = 0; band < bands.size(); ++band) {
      const Proportion& share = misfits.at(site).at(band);
      if (share.n == 0) continue;
      list.push_back({{"after_ln", site == 1},
                      {"silent", band == 0},
                      {key, bands[band]},
                      {"n", std::llround(share.n)},
                      {"not_fitting", interval_json(share)}});
    }
  }
  return list;
}

const char* status_of(const Report& report, const Rating& rating, bool is_standing) {
  if (rating.late) return "late";
  if (!is_standing) return "corrected";
  if (report.study.is_check(rating.item))
    return report.study.passes_check(rating) ? "check_passed" : "check_failed";
  if (report.raters[rating.rater].excluded) return "excluded";
  if (rating.skipped) return "skipped";
  return report.counts[rating.rater] ? "analysed" : "analysed_apart";
}

Json arm_json(const Report& report, std::size_t i) {
  const Arm& planned = report.study.plan().arms[i];
  const ArmRecord& record = report.study.key().arms[i];
  const ArmResult& arm = report.arms[i];
  Json json = share_json(
      arm.share, {{"name", planned.name},
                  {"label", planned.label()},
                  {"size", planned.size().value_or(NAN)},
                  {"model", record.model},
                  {"weights_hash", record.weights_hash},
                  {"dead", record.dead},
                  {"too_few_examples", record.too_few_examples},
                  {"rated", arm.rated},
                  {"ties", arm.ties},
                  {"skips", arm.skips},
                  {"chance", arm.chance},
                  {"counting_excluded", share_json(arm.counting_excluded)},
                  {"counting_late", share_json(arm.counting_late)},
                  {"median_seconds", arm.median_seconds},
                  {"timed", arm.timed},
                  {"space", report.study.plan().space_of(planned)},
                  {"control", planned.control ? Json(key_of(*planned.control)) : Json()},
                  {"one_token", share_json(arm.one_token)},
                  {"spectrum", spectrum_json(arm.misfits, "up_to", kBandEnds)},
                  {"spectrum_by_rank", spectrum_json(arm.misfits_by_rank, "among_top", kBandRanks)},
                  {"blinding_index", interval_json(arm.blinding)}});
  for (const char* list : {"by_rater", "by_layer", "by_seed"}) json[list] = Json::array();
  for (std::size_t rater = 0; rater < arm.by_rater.size(); ++rater)
    json["by_rater"].push_back(share_json(
        arm.by_rater[rater], {{"rater", report.raters[rater].name},
                              {"blinding_index", interval_json(arm.blinding_by_rater[rater])}}));
  for (const auto& [layer, share] : arm.by_layer)
    json["by_layer"].push_back(share_json(share, {{"layer", layer}}));
  for (Index seed = 0; seed < planned.seeds(); ++seed) {
    json["by_seed"].push_back(
        share_json(arm.by_seed[seed], {{"model", record.model_of(seed).model},
                                       {"weights_hash", record.model_of(seed).weights_hash}}));
  }
  return json;
}

}  // namespace

Json status_json(const Study& study) {
  Json raters = Json::array();
  for (const RaterProgress& rater : study.progress()) {
    raters.push_back({{"name", rater.name},
                      {"person", rater.by.empty()},
                      {"by", rater.by.empty() ? Json() : Json(rater.by)},
                      {"assigned", rater.assigned},
                      {"answered", rater.answered},
                      {"skipped", rater.skipped},
                      {"corrections", rater.corrections},
                      {"late", rater.late},
                      {"median_seconds", rater.median_seconds},
                      {"total_seconds", rater.total_seconds},
                      {"timed", rater.timed},
                      {"checks_passed", rater.checks_passed},
                      {"checks_failed", rater.checks_failed},
                      {"excluded", rater.excluded}});
  }
  const auto time = [](const std::string& when) { return when.empty() ? Json() : Json(when); };
  const Plan& plan = study.plan();
  const DisplayCheck check = study.display_check();
  const std::optional<PlannedPower> power = plan.is_registered() ? power_of(plan) : std::nullopt;
  return {{"plan", to_json(plan)},
          {"corpus", study.corpus().description},
          {"corpus_is_cut", study.corpus().is_cut},
          {"warnings", study.warnings()},
          {"display_check",
           {{"fires", check.fires()},
            {"feature", check.feature},
            {"arms", {plan.arms[check.a].name, plan.arms[check.b].name}},
            {"accuracy", check.accuracy},
            {"p", check.p}}},
          {"power", power ? Json(power->power) : Json()},
          {"neurons_needed", power && power->needed ? Json(*power->needed) : Json()},
          {"plan_hash", study.plan_hash()},
          {"key_hash", study.key_hash()},
          {"created", study.created()},
          {"locked", time(study.locked())},
          {"unblinded", time(study.unblinded())},
          {"raters", raters}};
}

Json to_json(const Report& report) {
  const Plan& plan = report.study.plan();
  Json json = status_json(report.study);
  for (const char* list : {"arms", "differences", "rater_pairs", "items"})
    json[list] = Json::array();
  for (std::size_t i = 0; i < report.arms.size(); ++i) json["arms"].push_back(arm_json(report, i));
  for (const Comparison& each : report.comparisons)
    json["differences"].push_back(comparison_json(plan, each));
  json["agreement"] = agreement_json(report.agreement);
  for (const PairAgreement& pair : report.pairs) {
    json["rater_pairs"].push_back(agreement_json(pair));
    json["rater_pairs"].back().update({{"a", plan.raters[pair.a]}, {"b", plan.raters[pair.b]}});
  }
  for (std::size_t i = 0; i < report.items.size(); ++i) {
    const Secret& secret = report.study.key().items[i];
    const std::optional<bool> one_token = is_one_token(report.study, static_cast<Index>(i));
    Json rules = Json::array();
    for (const Rating* rating : report.items[i].rules) rules.push_back(rating->rule);
    json["items"].push_back({{"id", report.study.items()[i].id},
                             {"arm", plan.arms[secret.arm].name},
                             {"neuron", secret.unit.name()},
                             {"space", secret.unit.space},
                             {"seed", secret.seed},
                             {"one_token", one_token ? Json(*one_token) : Json()},
                             {"yes", report.items[i].votes.yes},
                             {"answers", report.items[i].votes.all},
                             {"rules", rules}});
  }
  json["result"] = result_of(report);
  json["primary"] = primary_json(report, report);
  json["people"] = group_json(report, report.people);
  json["models"] = group_json(report, report.models);
  json["with_excluded_raters"] = group_json(report, report.with_excluded);
  json["agreement_of_people_with_models"] = agreement_json(report.people_with_models);
  json["agreement_with_one_token"] = agreement_json(report.with_one_token);
  json["blinding_index"] = interval_json(report.guessing);
  json["methods"] = methods_of(report);
  return json;
}

void write_answers(const Report& report, CsvWriter& csv) {
  const Study& study = report.study;
  const std::vector<const Rating*> standing = study.standing();
  const std::set<const Rating*> counted(standing.begin(), standing.end());
  csv.row("item", "arm", "layer", "neuron", "rater", "person", "by", "status", "yes", "rule",
          "skip_reason", "guess", "seconds", "time", "space", "seed", "one_token");
  for (const Rating& rating : study.ratings()) {
    const char* status = status_of(report, rating, counted.contains(&rating));
    const auto write = [&](const std::string& arm, const auto& layer, const auto& neuron, float yes,
                           const auto&... more) {
      csv.row(rating.id, arm, layer, neuron, study.plan().raters[rating.rater],
              Index{rating.by.empty()}, rating.by, status, yes, rating.rule,
              rating.skipped.value_or(""), rating.guess.value_or(""),
              static_cast<float>(rating.seconds), rating.time, more...);
    };
    if (study.is_check(rating.item)) {
      write("", "", "", NAN, "", "", "");
      continue;
    }
    const Secret& secret = study.key().items[rating.item];
    const Arm& arm = study.plan().arms[secret.arm];
    const std::optional<bool> one_token = is_one_token(study, rating.item);
    write(arm.name, secret.unit.layer, secret.unit.index,
          rating.skipped ? NAN : static_cast<float>(says_yes(study, rating)),
          study.plan().space_of(arm), secret.seed,
          one_token ? static_cast<float>(*one_token) : NAN);
  }
}

void write_marks(const Report& report, CsvWriter& csv) {
  const Study& study = report.study;
  csv.row("item", "arm", "layer", "neuron", "rater", "person", "after_ln", "share_of_max", "fits",
          "rank", "analysed");
  for (const Rating* rating : study.standing()) {
    if (study.is_check(rating->item)) continue;
    const Secret& secret = study.key().items[rating->item];
    for (std::size_t i = 0; i < rating->fits.size(); ++i) {
      csv.row(rating->id, study.plan().arms[secret.arm].name, secret.unit.layer, secret.unit.index,
              study.plan().raters[rating->rater], Index{rating->by.empty()},
              Index{secret.examples[i].after_ln}, static_cast<float>(secret.examples[i].share),
              Index{rating->fits[i]}, static_cast<float>(secret.examples[i].rank),
              Index{report.counts[rating->rater]});
    }
  }
}

}  // namespace residua::study
