// Power, and intervals over several seeds. tests/reference/make_study_power.py wrote the fixture.

#include "engine/study/power.h"

#include <nlohmann/json.hpp>

#include "engine/core/random.h"
#include "engine/study/seeds.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::study;
using namespace residua::test;

class PowerTest : public QObject {
  Q_OBJECT

#ifdef __SANITIZE_ADDRESS__
  static constexpr int kStudies = 300;
#else
  static constexpr int kStudies = 2000;
#endif

  Json cases_ = read_json_object(fixture("study/power.json"));
  Random random_{1};

  static SeedShares shares_in(const Json& counts) {
    SeedShares seeds(counts.size());
    for (std::size_t i = 0; i < seeds.size(); ++i) seeds[i] = wilson(counts[i][0], counts[i][1]);
    return seeds;
  }
  static bool has_ends(const Estimate& e, const Json& ends) {
    return std::abs(e.low - ends[0].get<double>()) < 1e-8 &&
           std::abs(e.high - ends[1].get<double>()) < 1e-8;
  }
  static double covers(const Estimate& e, double truth) {
    return e.low <= truth && truth <= e.high ? 1.0 / kStudies : 0;
  }
  // Three standard errors of a simulated share.
  static double noise_of(double share) { return 3 * std::sqrt(share * (1 - share) / kStudies); }

  SeedShares simulated(const ExpectedArm& arm, Index n) {
    SeedShares seeds(arm.seeds);
    const Index each = n / arm.seeds;
    for (Proportion& seed : seeds) {
      const double share = arm.share + arm.seed_deviation * random_.normal();
      double yes = 0;
      for (Index i = 0; i < each; ++i) yes += random_.uniform(0, 1) < share ? 1 : 0;
      seed = wilson(yes, static_cast<double>(each));
    }
    return seeds;
  }

 private slots:
  void fishers_power_agrees_with_scipy() {
    QCOMPARE(cases_["fisher"].size(), 7U);
    for (const Json& each : cases_["fisher"]) {
      const double power = fisher_power(each[0], each[1], each[2], each[3]);
      QVERIFY2(std::abs(power - each[4].get<double>()) < 1e-8, each.dump().c_str());
    }
    for (const Json& each : cases_["fewest"])
      QCOMPARE(sample_for({each[0]}, {each[1]}, each[2], 1000), each[3].get<Index>());
    QVERIFY(!sample_for({0.5}, {0.51}, 0.8, 10'000));
  }

  void power_between_seeds_agrees_with_statsmodels() {
    QCOMPARE(cases_["between_seeds"].size(), 3U);
    for (const Json& each : cases_["between_seeds"]) {
      const double power = power_of({0.65, each["seeds"], each["deviation"]},
                                    {0.35, each["seeds"], each["deviation"]}, each["n"]);
      QVERIFY2(std::abs(power - each["power"].get<double>()) < 0.035, each.dump().c_str());
    }
    // No number of neurons makes up for too few seeds.
    QVERIFY(!sample_for({0.6, 2, 0.15}, {0.35, 2, 0.15}, 0.8, 10'000));
  }

  void intervals_over_seeds_agree_with_statsmodels_and_scipy() {
    QVERIFY(cases_["clustered"].size() == 20 && cases_["welch"].size() == 20);
    for (const Json& each : cases_["clustered"])
      QVERIFY2(has_ends(clustered_share(shares_in(each["seeds"])), each["interval"]),
               each.dump().c_str());
    for (const Json& each : cases_["welch"]) {
      const TestedDifference tested = welch(shares_in(each["a"]), shares_in(each["b"]));
      QVERIFY2(has_ends(tested.difference, each["interval"]) &&
                   std::abs(tested.p - each["p"].get<double>()) < 1e-9,
               each.dump().c_str());
    }
  }

  void seeds_that_agree_by_luck_claim_no_certainty() {
    const SeedShares a(3, wilson(12, 20));
    const SeedShares b(3, wilson(7, 20));
    QCOMPARE(share_over_seeds(a).low, wilson(36, 60).low);
    const TestedDifference tested = difference_over_seeds(a, b);
    QCOMPARE(tested.difference.low, newcombe(wilson(36, 60), wilson(21, 60)).low);
    QCOMPARE(tested.p, fisher_exact(wilson(36, 60), wilson(21, 60)));
  }

  void intervals_and_power_hold_in_simulation_data() {
    QTest::addColumn<int>("seeds");
    QTest::addColumn<double>("deviation");
    QTest::addRow("one seed") << 1 << 0.0;
    QTest::addRow("two alike") << 2 << 0.0;
    QTest::addRow("two apart") << 2 << 0.1;
    QTest::addRow("three") << 3 << 0.05;
    QTest::addRow("three apart") << 3 << 0.15;
    QTest::addRow("five") << 5 << 0.1;
    QTest::addRow("ten") << 10 << 0.15;
  }

  void intervals_and_power_hold_in_simulation() {
    QFETCH(int, seeds);
    QFETCH(double, deviation);
    const Index n = seeds == 1 ? 60 : 120;
    const ExpectedArm treated{0.6, seeds, deviation};
    const ExpectedArm base{0.35, seeds, deviation};
    double of_share = 0;
    double of_gap = 0;
    double ignoring_seeds = 0;
    double rejected = 0;
    for (int i = 0; i < kStudies; ++i) {
      const SeedShares a = simulated(treated, n);
      const Proportion share = share_over_seeds(a);
      const TestedDifference tested = difference_over_seeds(a, simulated(base, n));
      of_share += covers(share, 0.6);
      ignoring_seeds += covers(wilson(share.yes, share.n), 0.6);
      of_gap += covers(tested.difference, 0.25);
      rejected += tested.p < 0.05 ? 1.0 / kStudies : 0;
    }
    const double planned = power_of(treated, base, n);
    qInfo("Coverage %.3f and %.3f (%.3f ignoring seeds); power %.3f, planned %.3f", of_share,
          of_gap, ignoring_seeds, rejected, planned);
    QVERIFY(std::min(of_share, of_gap) > 0.95 - noise_of(0.95));
    QVERIFY(deviation < 0.1 || ignoring_seeds < 0.92);
    QVERIFY(std::abs(rejected - planned) < noise_of(planned) + (seeds > 1 ? 0.025 : 0));
  }
};

REGISTER_TEST(PowerTest)
#include "power_test.moc"
