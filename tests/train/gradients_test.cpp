// The backward pass and the optimiser, against PyTorch's and against finite differences.

#include <nlohmann/json.hpp>

#include "engine/compute/cuda/cuda_backend.h"
#include "engine/compute/device.h"
#include "engine/core/random.h"
#include "engine/model/forward.h"
#include "engine/train/loss.h"
#include "engine/train/optimizer.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using namespace residua::train;

class GradientsTest : public QObject {
  Q_OBJECT

  Json recipes_ = read_json_object(fixture("gradients/recipes.json"));

 private slots:
  void each_variant_data() {
    QTest::addColumn<QString>("variant");
    QTest::addColumn<bool>("emulated");
    for (const auto& [variant, recipe] : recipes_.items()) {
      QTest::addRow("%s, cpu", variant.c_str()) << variant.c_str() << false;
      QTest::addRow("%s, emulated", variant.c_str()) << variant.c_str() << true;
    }
  }

  void each_variant() {
    QFETCH(const QString, variant);
    QFETCH(const bool, emulated);
    const Recipe recipe = recipe_from(recipes_[variant.toStdString()], "recipe");
    const Arrays expected = read_arrays(fixture("gradients/" + variant.toStdString() + ".tensors"));
    const std::shared_ptr<Backend> backend =
        emulated ? std::shared_ptr<Backend>(cuda::make_backend(Precision::Float32, 2))
                 : open_device(Device::Cpu);
    const Parameters parameters(recipe.model, {11}, backend);
    const Optimizer optimizer(parameters);
    std::vector<float> weights = backend->download(parameters.weights());
    for (const Parameter& each : parameters.list())
      each.place(expected.at(each.name).values, weights);
    parameters.load(weights, parameters.weights());
    QCOMPARE(2 * parameters.list().size() + 3, expected.size());
    std::vector<Row> rows(3);
    for (Index i = 0; i < 18; ++i)
      rows[i / 6].push_back(static_cast<TokenId>(expected.at("rows").values[i]));
    const auto loss = [&] { return static_cast<float>(loss_on(parameters.model(), rows)); };

    CHECK_NEAR(static_cast<float>(loss_and_gradient(parameters, rows, optimizer.gradient)),
               expected.at("loss").values, 1e-5);
    const std::vector<float> gradient = backend->download(optimizer.gradient);
    for (const Parameter& each : parameters.list()) {
      const double error =
          distance(each.saved_from(gradient), expected.at("d_" + each.name).values);
      QVERIFY2(error < 2e-5,
               qPrintable(QString("%1 is off by %2").arg(each.name.c_str()).arg(error)));
    }

    // Along a random direction in each tensor; the slow emulator moves them all at once.
    Random random(0);
    std::vector<float> direction(weights.size());
    for (const Parameter& each : parameters.list()) {
      for (Index i = 0; each.kind != Parameter::Kind::Fixed && i < each.size(); ++i)
        direction[each.offset + i] = random.uniform(-1, 1);
      if (emulated && &each != &parameters.list().back()) continue;
      const auto moved = [&](float step) {
        std::vector<float> at = weights;
        for (std::size_t i = 0; i < at.size(); ++i) at[i] += step * direction[i];
        parameters.load(at, parameters.weights());
        return loss();
      };
      const float slope =
          std::inner_product(direction.begin(), direction.end(), gradient.begin(), 0.0F);
      CHECK_NEAR((moved(1e-3F) - moved(-1e-3F)) / 2e-3F, slope, 1e-3 + 1e-2 * std::abs(slope));
      std::ranges::fill(direction, 0);
    }
    parameters.load(weights, parameters.weights());

    // With a site inside SoLU kept, the pass takes its unfused route.
    RowPlan plan{.ids = {rows[0].begin(), rows[0].end() - 1}, .losses = true};
    const std::vector<float> fused = forward(parameters.model(), plan).token_losses;
    for (const Site site : all_sites(parameters.model().architecture)) plan.keep.push_back({site});
    CHECK_NEAR(forward(parameters.model(), plan).token_losses, fused, 1e-5);

    const std::vector<float>& later = expected.at("later_losses").values;
    for (Index step = 1; step <= (emulated ? 1 : recipe.training.steps); ++step) {
      if (step > 1) loss_and_gradient(parameters, rows, optimizer.gradient);
      optimizer.step(recipe.training, step);
      CHECK_NEAR(loss(), later[step], 5e-5);
    }
  }
};

REGISTER_TEST(GradientsTest)
#include "gradients_test.moc"
