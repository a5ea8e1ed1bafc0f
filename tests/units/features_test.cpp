// Every kind of dictionary against the library that defines it, and features as units.

#include <nlohmann/json.hpp>

#include "engine/checkpoint/bundled.h"
#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "engine/paths/prompt_run.h"
#include "engine/units/features/fit_check.h"
#include "engine/units/spaces/registry.h"
#include "engine/units/unit_weights.h"
#include "tests/support/checks.h"
#include "tests/support/dictionaries.h"
#include "tests/support/scans.h"

using namespace residua;
using namespace residua::test;

class FeaturesTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const Json cases_ = read_json_object(fixture("dictionaries/cases.json"));
  const Arrays expected_ = read_arrays(fixture("dictionaries/expected.tensors"));

 private slots:
  void each_kind_matches_its_library_data() {
    QTest::addColumn<QString>("row");
    for (const auto& [name, own] : cases_.items())
      QTest::addRow("%s", name.c_str()) << name.c_str();
  }

  void each_kind_matches_its_library() {
    QFETCH(QString, row);
    const std::string name = row.toStdString();
    const Json& own = cases_[name];
    const fs::path folder = fixture("models/" + own["model"].get<std::string>());
    const auto model = open_model({folder});
    std::vector<TokenId> ids = ids_in(read_arrays(folder / "expected.tensors"));
    ids.resize(9);
    DictionaryRequest request{{fixture("dictionaries/" + name)}};
    if (own.contains("scale")) request.scale = own["scale"];
    const DictionaryPtr dictionary = open_dictionary(request, model->architecture);
    const Index layer = dictionary->layers()[0];
    const PromptRunRequest wanted{.prompt = {ids}, .losses = true, .sites = dictionary->sites()};
    const auto run = std::make_shared<const PromptRun>(run_prompt(model, wanted));
    const FeatureLayer features = dictionary->on(*model, layer);
    const auto expected = [&](const char* key) { return expected_.at(name + "." + key).values; };
    // The two models' own rounding differs, so the coder is given the very rows that the library
    // had.
    const Matrix read = features.input.read(run->sites.at(features.input.site()));
    CHECK_NEAR(read.values(), expected("rows"), 2e-5);
    const Matrix rows =
        Matrix::of(*model->backend, model->backend->upload(expected("rows"), read.cols));
    const Code code = features.coder->encode(rows);
    CHECK_NEAR(code.features.values(), expected("features"), 1e-5);
    CHECK_NEAR(features.coder->decode(code, rows).values(), expected("reconstruction"), 1e-5);
    if (!own.contains("ablated")) return;

    const LayerFit fit = measure_fit(*model, *dictionary, layer, {ids});
    CHECK_NEAR(fit.spliced_loss, mean_loss(expected("spliced")), 1e-4);
    CHECK_NEAR(fit.zeroed_loss, mean_loss(expected("zeroed")), 1e-3);
    const std::vector<float> all = expected("features");
    CHECK_NEAR(fit.l0,
               static_cast<float>(std::count_if(all.begin() + 24, all.end(), std::identity())) / 8,
               0);

    // Both are read before either is changed, and the error stays.
    Interventions ablations;
    for (const Index feature : own["ablated"]) {
      ablations.list.push_back({.target = Component::of_unit({dictionary->key(), layer, feature}),
                                .positions = {1, 2, 3, 4, 5, 6, 7, 8}});
    }
    CHECK_NEAR(intervene(run, wanted, ablations).token_losses, expected("ablated"), 1e-4);
  }

  void the_variance_explained_is_about_the_mean_of_all_texts() {
    const auto model = open_model({fixture("models/gpt2")});
    const DictionaryPtr dictionary =
        RandomDictionary{"hook_mlp_out"}.open(sandbox_, model->architecture);
    const Texts texts{{1, 5, 9, 3}, {1, 20, 7}};
    const Site site{SiteKind::MlpOut, 1};
    std::vector<std::vector<double>> columns(12);
    double unexplained = 0;
    for (const auto& ids : texts) {
      const Tensor x = forward(*model, {.ids = ids, .keep = {{site}}}).sites.at(site);
      const std::vector<float> errors = dictionary->on(*model, 1).read(x, x).error().values();
      for (Index i = 12; i < std::ssize(errors); ++i) {
        columns[i % 12].push_back(x.data[i]);
        unexplained += errors[i] * errors[i];
      }
    }
    double variance = 0;
    for (const std::vector<double>& column : columns) {
      for (const double x : column)
        variance += std::pow(x - std::reduce(column.begin(), column.end()) / 5, 2);
    }
    CHECK_NEAR(measure_fit(*model, *dictionary, 1, texts).variance_explained,
               static_cast<float>(1 - unexplained / variance), 1e-4);
  }

  void the_fit_points_to_the_right_site_centring_or_model() {
    const auto model = open_model({"tiny-gelu"});
    const auto check = [](const Model& of, const DictionaryRequest& request) {
      return check_fit(of, *open_dictionary(request, of.architecture), true);
    };
    QCOMPARE(check(*model, {{"tiny-gelu-sae"}}).warning, "");
    QCOMPARE(check(*model, {{"tiny-gelu-sae"}, "blocks.0.hook_resid_post"}).better_option,
             "--dictionary-site blocks.0.hook_mlp_out");
    const FitCheck other = check(*open_model({"tiny-solu"}), {{"tiny-gelu-sae"}});
    CHECK_CONTAINS(other.warning.c_str(), "other weights than this model's (its files name tiny-g");
    // Other trainers do not record the weights.
    const fs::path foreign = sandbox_.folder();
    fs::copy(bundled_folder("dictionaries") / "tiny-gelu-sae", foreign);
    write_atomically(foreign / "cfg.json",
                     replace_all(bytes_of(foreign / "cfg.json"), "residua_weights", "other"));
    CHECK_CONTAINS(
        check(*open_model({"tiny-attn-1l"}), {{foreign}, "blocks.0.hook_attn_out"}).warning.c_str(),
        "fits poorly");

    // A LayerNorm cannot see this shift, so it is the same model, but the dictionary can.
    auto shifted = *model;
    shifted.weights_hash = "shifted";
    Weight& bias = shifted.weights.layers[0].mlp_out.bias;
    Backend& backend = *model->backend;
    bias = Matrix::of(backend, bias) +
           Matrix::of(backend, backend.upload(std::vector(128, 5.0F), 128));
    QCOMPARE(check(shifted, {{foreign}}).better_option, "--dictionary-centred yes");
  }

  void a_scan_keeps_only_examples_in_which_a_feature_fires() {
    const auto model = open_model({fixture("models/gpt2")});
    const DictionaryPtr dictionary =
        RandomDictionary{.site = "hook_resid_post", .layers = {1}, .k = 1}.open(
            sandbox_, model->architecture);
    const auto bare = std::make_shared<Model>(*model);
    bare->vocabulary.tokenizer.reset();
    const NeuronIndex index(scanned(sandbox_, bare,
                                    {.corpus = {{sandbox_.file("ids.jsonl", id_corpus(30))}},
                                     .window = 12,
                                     .spaces = {dictionary->key()}}));
    QVERIFY(index.info().dictionary == dictionary->files().request);
    Index silent = 0;
    double density = 0;
    for (const UnitSummary& unit : index.summaries(dictionary->key())) {
      const UnitReport report = index.report(unit.id);
      density += unit.density;
      silent += report.strongest.empty() ? 1 : 0;
      QCOMPARE(report.max, unit.max);
      QCOMPARE(report.strongest.empty(), unit.max == 0);
      for (const Snippet& each : report.strongest) {
        QVERIFY(each.at(each.marked) > 0);
        CHECK_NEAR(activations_of(FoldedModel(bare), unit.id, {each.ids})[0][each.marked],
                   each.at(each.marked), 1e-5);
      }
    }
    QVERIFY(silent > 0 && silent < 23);
    // One feature is active on each token.
    CHECK_NEAR(static_cast<float>(density), 1.0F, 0.01);
  }

  void what_a_feature_writes_is_what_its_ablation_takes_from_the_stream() {
    const auto model = open_model({fixture("models/llama")});
    const FoldedModel weights(model);
    const Site end{SiteKind::ResidPost, 1};
    for (const auto& [site, after] : {std::pair("attn.hook_z", Site{SiteKind::ResidMid, 1}),
                                      {"mlp.hook_post", end},
                                      {"hook_mlp_out", end}}) {
      const DictionaryPtr dictionary =
          RandomDictionary{.site = site, .k = 0}.open(sandbox_, model->architecture);
      const PromptRunRequest wanted{.prompt = {{3, 9}}, .sites = {after}};
      const auto run = std::make_shared<const PromptRun>(run_prompt(model, wanted));
      Unit unit{dictionary->key(), 1, 0};
      while (activations_of(weights, unit, {{3, 9}})[0][1] == 0) ++unit.index;
      const auto stream = [&](const PromptRun& of) {
        return Matrix::of(*model->backend, of.sites.at(after)).row_range(1, 1);
      };
      const Matrix lost =
          stream(*run) - stream(intervene(run, wanted, {{{.target = Component::of_unit(unit)}}}));
      const std::array activation{activations_of(weights, unit, {{3, 9}})[0][1]};
      const UnitSpace& space = space_named(unit.space);
      CHECK_NEAR(space.output_of(weights, unit).rows_times(activation).values(), lost.values(),
                 1e-5);
      CHECK_NEAR(space.outputs(weights, 1).row_range(unit.index, 1).values(),
                 space.output_of(weights, unit).values(), 1e-6);
    }
  }
};

REGISTER_TEST(FeaturesTest)
#include "features_test.moc"
