// Small random models, written by transformers and TransformerLens, against those libraries'
// activations. tests/reference has the generators.

#include "engine/compute/check/reference_backend.h"
#include "engine/compute/cuda/cuda_backend.h"
#include "engine/model/forward.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class FamiliesTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

 private slots:
  void every_site_matches_data() {
    QTest::addColumn<QString>("folder");
    QTest::addColumn<QString>("config");
    QTest::addColumn<QString>("device");
    for (const fs::path& folder :
         std::set<fs::path>(fs::directory_iterator(fixture("models")), {})) {
      for (const char* device : {"cpu", "reference", "emulated"}) {
        QTest::addRow("%s, %s", folder.filename().c_str(), device)
            << folder.c_str() << "" << device;
      }
      if (const fs::path older = folder / "config_v4.json"; is_file(older)) {
        QTest::addRow("%s, as transformers 4 wrote it", folder.filename().c_str())
            << folder.c_str() << older.c_str() << "cpu";
      }
    }
  }

  void every_site_matches() {
    QFETCH(const QString, folder);
    QFETCH(const QString, config);
    QFETCH(const QString, device);
    const std::shared_ptr<Backend> backend =
        device == "emulated"    ? cuda::make_backend(Precision::Float32, 2)
        : device == "reference" ? check::make_reference_backend()
                                : nullptr;
    const auto model = open_model({folder.toStdString(), config.toStdString()}, backend);
    const Arrays expected = read_arrays(folder.toStdString() + "/expected.tensors");
    const std::vector<TokenId> ids = ids_in(expected);
    const Index length = expected.at("logits").shape[0];

    RowPlan plan{.ids = {ids.begin(), ids.begin() + length}};
    for (const Site site : all_sites(model->architecture)) plan.keep.push_back({site});
    const RowResult result = forward(*model, plan);
    std::set<std::string> names;
    for (const auto& [site, tensor] : result.sites) {
      const char* name = names.insert(site.name()).first->c_str();
      QVERIFY2(expected.contains(name), name);
      QVERIFY2(site_shape(model->architecture, site, length) == expected.at(name).shape, name);
      const double gap = distance(model->backend->download(tensor), expected.at(name).values);
      QVERIFY2(gap < 1e-4, qPrintable(QString("%1 is off by %2").arg(name).arg(gap)));
    }
    for (const auto& entry : expected) {
      QVERIFY2(entry.first.find("hook_") == std::string::npos || names.contains(entry.first),
               entry.first.c_str());
    }
    // With no site kept, the pass takes its fused route; and this fills the whole context.
    CHECK_NEAR(losses_of(*model, ids), expected.at("token_losses").values, 1e-4);
  }

  void half_precision_stays_half() {
    QCOMPARE(open_model({fixture("models/llama_bf16")})->weights.layers[0].q.matrix.type,
             DType::BF16);
    QCOMPARE(open_model({fixture("models/gpt2_f16_shards")})->weights.embed.type, DType::F16);
  }

  void tied_embeddings_are_held_once() {
    const auto model = open_model({fixture("models/gpt2")});
    QCOMPARE(model->weights.unembed.matrix.data, model->weights.embed.data);
  }
};

REGISTER_TEST(FamiliesTest)
#include "families_test.moc"
