#include "engine/train/neuron_measures.h"

#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using namespace residua::train;

class NeuronMeasuresTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  static std::vector<float> values(const NeuronMeasures& measures, NeuronMeasure measure) {
    return measures.at(static_cast<int>(measure));
  }

 private slots:
  // In layer 0, neurons 0 and 1 are as 5 to 1 on tokens 7 and 8, neuron 2 is on for 9, and 3 is
  // dead. In layer 1, only neuron 2 lives: it is 5 on token 7, and 1 on token 8.
  void planted_neurons_have_the_measures_worked_out_by_hand() {
    const auto model = open_model({sandbox_.planted_neurons()});
    const auto measure = [&](Index rows_with_seven) {
      std::vector<Row> rows(30, {0, 8, 9, 3, 4, 5});
      for (Index i = 0; i < rows_with_seven; ++i) rows[29 - i][1] = 7;
      return measure_neurons(*model, rows);
    };
    const NeuronMeasures measures = measure(15);
    const float mixed = (15 * 5 + 15) * (15 * 5 + 15) / (120.0F * (15 * 25 + 15));
    CHECK_NEAR(values(measures, NeuronMeasure::ActivityRatio),
               (std::vector{(2 * mixed + 0.25F) / 3, mixed}), 1e-6);
    CHECK_NEAR(values(measures, NeuronMeasure::Dead), (std::vector{0.25F, 0.75F}), 0);
    CHECK_NEAR(values(measures, NeuronMeasure::OneToken), (std::vector{1 / 3.0F, 0.0F}), 1e-6);
    CHECK_NEAR(values(measure(16), NeuronMeasure::OneToken), (std::vector{1.0F, 1.0F}), 0);
  }

  void too_few_rows_give_no_one_token_share() {
    const std::vector<Row> rows(19, {0, 7, 9});
    const NeuronMeasures few = measure_neurons(*open_model({sandbox_.planted_neurons()}), rows);
    QVERIFY(std::isnan(values(few, NeuronMeasure::OneToken).at(0)));
    QVERIFY(measure_neurons(*open_model({sandbox_.planted_model()}), rows)[0].empty());
  }
};

REGISTER_TEST(NeuronMeasuresTest)
#include "neuron_measures_test.moc"
