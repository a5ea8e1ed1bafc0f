#include "engine/study/statistics.h"

#include <nlohmann/json.hpp>

#include "engine/core/random.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::study;
using namespace residua::test;

class StatisticsTest : public QObject {
  Q_OBJECT

  Json cases_ = read_json_object(fixture("study/statistics.json"));

  static bool near(double actual, double expected, double tolerance = 1e-9) {
    return std::abs(actual - expected) <= tolerance;
  }
  static bool spans(const Estimate& e, double low, double high, double tolerance = 1e-9) {
    return near(e.low, low, tolerance) && near(e.high, high, tolerance);
  }

 private slots:
  void worked_values() {
    QVERIFY(spans(wilson(36, 60), 0.4737, 0.7143, 5e-5));
    QVERIFY(spans(wilson(0, 20), 0, 0.1611, 5e-5));
    QVERIFY(std::isnan(wilson(0, 0).value));
    const Estimate gap = newcombe(wilson(36, 60), wilson(21, 60));
    QVERIFY(near(gap.value, 0.25) && spans(gap, 0.0713, 0.4075, 5e-5));

    // Pooled, these raters would say +0.30.
    const std::vector<Stratum> strata{{24, 30, 8, 10, 40}, {2, 10, 6, 30, 40}};
    QVERIFY(near(mantel_haenszel(strata).difference.value, 0));
    QVERIFY(near(mantel_haenszel(strata).p, 1));

    std::vector<std::pair<bool, bool>> pairs(90, {true, true});
    QVERIFY(std::isnan(agreement_between(pairs).kappa) && near(agreement_between(pairs).ac1, 1));
    pairs.insert(pairs.end(), 5, {true, false});
    pairs.insert(pairs.end(), 5, {false, true});
    const Agreement agreement = agreement_between(pairs);
    QVERIFY(near(agreement.raw, 0.9) && near(agreement.kappa, -0.053, 5e-4) &&
            near(agreement.ac1, 0.890, 5e-4));
  }

  void the_blinding_index_has_bangs_variance() {
    std::vector<double> scores(5000, 1);
    scores.insert(scores.end(), 2000, -1);
    scores.insert(scores.end(), 3000, 0);
    const double half = kZ95 * std::sqrt((0.5 * 0.5 + 0.2 * 0.8 + 2 * 0.5 * 0.2) / 10000);
    QVERIFY(spans(blinding_index(scores), 0.3 - half, 0.3 + half, 2e-4));

    // With every guess right, it is statsmodels' Agresti-Coull interval for 20 of 20, from -1 to 1.
    QVERIFY(spans(blinding_index(std::vector(20, 1.0)), 2 * 0.8102 - 1, 1, 1e-4));
  }

  void a_few_random_guesses_seldom_seem_to_tell_the_arm() {
    Random random(0);
    for (const int labels : {2, 5}) {
      const double wrong = -1.0 / (labels - 1);
      int covered = 0;
      for (int study = 0; study < 1000; ++study) {
        std::vector<double> scores(6);
        for (double& score : scores) score = random.below(labels) == 0 ? 1 : wrong;
        const Estimate index = blinding_index(scores, wrong);
        covered += index.low >= wrong && index.low <= 0 && index.high >= 0 ? 1 : 0;
      }
      QVERIFY2(covered >= 940, qPrintable(QString::number(covered)));
    }
  }

  void no_variation_claims_no_certainty() {
    const std::vector<Stratum> strata{{10, 10, 10, 10, 20}};
    const Stratified result = mantel_haenszel(strata);
    QVERIFY(result.difference.value == 0 && std::isnan(result.difference.low) &&
            std::isnan(result.p));
  }

  void shares_and_differences_agree_with_statsmodels() {
    QCOMPARE(cases_["two_arms"].size(), 60U);
    for (const Json& each : cases_["two_arms"]) {
      const Proportion a = wilson(each["counts"][0], each["counts"][1]);
      const Proportion b = wilson(each["counts"][2], each["counts"][3]);
      QVERIFY2(spans(a, each["wilson"][0], each["wilson"][1]) &&
                   spans(newcombe(a, b), each["newcombe"][0], each["newcombe"][1]) &&
                   near(fisher_exact(a, b), each["fisher"],
                        1e-300 + 1e-7 * each["fisher"].get<double>()),
               each.dump().c_str());
    }
    QCOMPARE(holm(cases_["holm"][0]), cases_["holm"][1].get<std::vector<double>>());
  }

  void strata_agree_with_metafor_and_statsmodels() {
    QCOMPARE(cases_["stratified"].size(), 30U);
    for (const Json& each : cases_["stratified"]) {
      std::vector<Stratum> strata;
      for (const Json& s : each["strata"])
        strata.push_back({s[0], s[1], s[2], s[3], s[1].get<Index>() + s[3].get<Index>()});
      const Stratified result = mantel_haenszel(strata);
      QVERIFY2(near(result.difference.value, each["difference"][0]) &&
                   spans(result.difference, each["difference"][1], each["difference"][2]) &&
                   near(result.p, each["p"]),
               each.dump().c_str());
    }
  }

  void kappas_agree_with_statsmodels() {
    QCOMPARE(cases_["agreement"].size(), 20U);
    for (const Json& each : cases_["agreement"]) {
      std::vector<Votes> votes;
      std::vector<std::pair<bool, bool>> pairs;
      for (const std::string row : each["votes"]) {
        votes.push_back({std::ranges::count(row, '1'), std::ssize(row)});
        pairs.emplace_back(row[0] == '1', row[1] == '1');
      }
      QVERIFY2(near(agreement_among(votes).kappa, each["fleiss"]) &&
                   near(agreement_between(pairs).kappa, each["cohen"]),
               each.dump().c_str());
    }
  }
};

REGISTER_TEST(StatisticsTest)
#include "statistics_test.moc"
