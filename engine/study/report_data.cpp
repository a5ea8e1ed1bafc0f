#include "engine/study/report_data.h"

#include <set>

#include <nlohmann/json.hpp>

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

Json arm_json(const Report& report, std::size_t i) {
  const Arm& planned = report.study.plan().arms[i];
  const ArmRecord& record = report.study.key().arms[i];
  const ArmResult& arm = report.arms[i];
  Json json = share_json(arm.share, {{"name", planned.name},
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
                                     {"blinding_index", interval_json(arm.blinding)}});
  for (const char* list : {"by_rater", "by_layer", "spectrum"}) json[list] = Json::array();
  for (std::size_t rater = 0; rater < arm.by_rater.size(); ++rater)
    json["by_rater"].push_back(
        share_json(arm.by_rater[rater], {{"rater", report.raters[rater].name}}));
  for (const auto& [layer, share] : arm.by_layer)
    json["by_layer"].push_back(share_json(share, {{"layer", layer}}));
  for (std::size_t site = 0; site < arm.misfits.size(); ++site) {
    for (std::size_t band = 0; band < kBandEnds.size(); ++band) {
      const Proportion& share = arm.misfits.at(site).at(band);
      if (share.n == 0) continue;
      json["spectrum"].push_back({{"after_ln", site == 1},
                                  {"up_to", kBandEnds.at(band)},
                                  {"n", std::llround(share.n)},
                                  {"not_fitting", interval_json(share)}});
    }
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
                      {"total_seconds", rater.total_seconds}});
  }
  const auto time = [](const std::string& when) { return when.empty() ? Json() : Json(when); };
  return {{"plan", to_json(study.plan())},        {"corpus", study.corpus()},
          {"warnings", study.warnings()},         {"key_hash", study.key_hash()},
          {"created", study.created()},           {"locked", time(study.locked())},
          {"unblinded", time(study.unblinded())}, {"raters", raters}};
}

Json to_json(const Report& report) {
  const Plan& plan = report.study.plan();
  Json json = status_json(report.study);
  for (const char* list : {"arms", "differences", "rater_pairs", "items"})
    json[list] = Json::array();
  for (std::size_t i = 0; i < report.arms.size(); ++i) json["arms"].push_back(arm_json(report, i));
  for (const Comparison& each : report.comparisons) {
    json["differences"].push_back({{"a", plan.arms[each.a].name},
                                   {"b", plan.arms[each.b].name},
                                   {"difference", interval_json(each.difference)},
                                   {"fisher_p", each.fisher_p},
                                   {"holm_p", each.holm_p},
                                   {"within_raters", interval_json(each.by_rater.difference)},
                                   {"cmh_p", each.by_rater.p}});
  }
  json["agreement"] = agreement_json(report.agreement);
  for (const PairAgreement& pair : report.pairs) {
    json["rater_pairs"].push_back(agreement_json(pair));
    json["rater_pairs"].back().update({{"a", plan.raters[pair.a]}, {"b", plan.raters[pair.b]}});
  }
  for (std::size_t i = 0; i < report.items.size(); ++i) {
    const Secret& secret = report.study.key().items[i];
    Json rules = Json::array();
    for (const Rating* rating : report.items[i].rules) rules.push_back(rating->rule);
    json["items"].push_back({{"id", report.study.items()[i].id},
                             {"arm", plan.arms[secret.arm].name},
                             {"neuron", secret.unit.name()},
                             {"space", secret.unit.space},
                             {"yes", report.items[i].votes.yes},
                             {"answers", report.items[i].votes.all},
                             {"rules", rules}});
  }
  json["methods"] = methods_of(report);
  return json;
}

void write_answers(const Report& report, CsvWriter& csv) {
  const Study& study = report.study;
  const std::vector<const Rating*> standing = study.standing();
  const std::set<const Rating*> counted(standing.begin(), standing.end());
  csv.row("item", "arm", "layer", "neuron", "rater", "person", "by", "status", "yes", "rule",
          "skip_reason", "guess", "seconds", "time");
  for (const Rating& rating : study.ratings()) {
    const Secret& secret = study.key().items[rating.item];
    const char* status = rating.late                  ? "late"
                         : !counted.contains(&rating) ? "corrected"
                         : rating.skipped             ? "skipped"
                                                      : "analysed";
    csv.row(rating.id, study.plan().arms[secret.arm].name, secret.unit.layer, secret.unit.index,
            study.plan().raters[rating.rater], Index{rating.by.empty()}, rating.by, status,
            rating.skipped ? NAN : static_cast<float>(report.says_yes(rating)), rating.rule,
            rating.skipped.value_or(""), rating.guess.value_or(""),
            static_cast<float>(rating.seconds), rating.time);
  }
}

void write_marks(const Report& report, CsvWriter& csv) {
  const Study& study = report.study;
  csv.row("item", "arm", "layer", "neuron", "rater", "person", "after_ln", "share_of_max", "fits");
  for (const Rating* rating : study.standing()) {
    const Secret& secret = study.key().items[rating->item];
    for (std::size_t i = 0; i < rating->fits.size(); ++i) {
      csv.row(rating->id, study.plan().arms[secret.arm].name, secret.unit.layer, secret.unit.index,
              study.plan().raters[rating->rater], Index{rating->by.empty()},
              Index{secret.examples[i].after_ln}, static_cast<float>(secret.examples[i].share),
              Index{rating->fits[i]});
    }
  }
}

}  // namespace residua::study
