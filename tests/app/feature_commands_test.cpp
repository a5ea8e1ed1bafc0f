// The commands that take a dictionary.

#include <nlohmann/json.hpp>

#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class FeatureCommandsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const QString text_ = fixture("../../docs/definitions.md").c_str();
  const QString index_ = (sandbox_.folder() / "features.index").c_str();

  static Json result_of(const QStringList& words) {
    const Outcome outcome = residua_with(words + QStringList{"--json"});
    if (outcome.status != 0) throw std::runtime_error(outcome.err.toStdString());
    return outcome.json();
  }

  static QStringList with_bundled(const QStringList& words) {
    return words + QStringList{"--dictionary", "tiny-gelu-sae"};
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase() {
    const Json scanned = result_of(with_bundled({"scan", "tiny-gelu", text_, "-o", index_}));
    QCOMPARE(scanned["spaces"].size(), 1);
    QCOMPARE(scanned["spaces"][0]["units"].get<int>(), 2048);
  }

  void features_lists_what_sae_lens_computes() {
    const Arrays model = read_arrays(fixture("models/lens_gelu/expected.tensors"));
    QStringList ids;
    for (const TokenId id : ids_in(model)) ids << QString::number(id);
    const Json result = result_of({"features", fixture("models/lens_gelu").c_str(), "--dictionary",
                                   fixture("dictionaries/sae_lens/topk").c_str(), "--no-bos",
                                   "--ids", ids.first(9).join(' ')});
    std::vector<float> dense(std::size_t{9} * 24);
    for (std::size_t at = 0; at < result["active"].size(); ++at) {
      for (const Json& feature : result["active"][at])
        dense.at(at * 24 + feature["id"].get<std::size_t>()) = feature["value"];
    }
    CHECK_NEAR(
        dense,
        read_arrays(fixture("dictionaries/expected.tensors")).at("sae_lens/topk.features").values,
        1e-5);
    QCOMPARE(result["l0"].get<double>(), 4);
    QVERIFY(result["variance_explained"].is_number());
    QVERIFY(result["provenance"]["dictionary"] == result["dictionary"]["key"]);
  }

  void an_index_of_features_needs_no_further_options() {
    QCOMPARE(result_of({"neurons", index_})["found"].get<int>(), 2048);
    QVERIFY(result_of({"neuron", index_, "L0F357"})["max"] > 5);
    QVERIFY(result_of({"test-neuron", index_, "0.357", "--regex", "the", "--windows",
                       "2"})["matches"] > 0);
    result_of({"labels", index_, "--neuron", "L0F357", "--label", "prose"});
    const Json labels = result_of(
        with_bundled({"labels", "tiny-gelu", "--neuron", "0.358", "--label", "other"}))["labels"];
    QVERIFY(labels.size() == 2 && labels[0]["space"] == labels[1]["space"]);
    QCOMPARE(result_of({"neurons", index_, "--find", "prose"})["found"].get<int>(), 1);
  }

  void a_dictionary_is_never_silently_ignored_or_mistaken() {
    CHECK_CONTAINS(residua_with(with_bundled({"heads", "tiny-gelu"})).err,
                   "nothing here asks for its features");
    CHECK_CONTAINS(
        residua_with({"run", "tiny-gelu", "--text", "a", "--intervene", "zero:L0F1"}).err,
        "need a dictionary");
    CHECK_CONTAINS(residua_with(with_bundled({"neuron-weights", "tiny-gelu", "L0F2048"})).err,
                   "has no feature");
    const QStringList moved{"--dictionary-site", "blocks.0.hook_resid_post"};
    CHECK_CONTAINS(residua_with(with_bundled({"neurons", index_, "--promotes", " of"}) + moved).err,
                   "of another dictionary");
    CHECK_CONTAINS(
        residua_with(with_bundled({"features", "tiny-gelu", "--text", "a b"}) + moved).err,
        "give --dictionary-site blocks.0.hook_mlp_out");
  }

  void a_graph_s_groups_are_of_its_features() {
    const QStringList graph =
        with_bundled({"graph", "tiny-gelu", "--text", "The function returns a list"}) +
        QStringList{"--group"};
    const Json group = result_of(graph + QStringList{"G: L0F1551@5, L0F357@5"})["groups"][0];
    QVERIFY(group["members"].size() == 2 && group["attribution"] > 1);
    QVERIFY(
        result_of(graph + QStringList{"G: L0F1551@5,L0F357@5 * 2"})["groups"][0]["total_after"] >
        group["total_after"]);
    CHECK_CONTAINS(residua_with(graph + QStringList{"G: L0N357@5"}).err, "L0N357 is not one of");
  }

  void a_study_says_how_its_dictionary_fits() {
    const Outcome made = residua_with(
        with_bundled({"study", "new", (sandbox_.folder() / "a.study").c_str(), "--arm",
                      "Features=tiny-solu", "--arm-space", "Features=feature", "--corpus", text_,
                      "--max-tokens", "3000", "--neurons", "2", "--rater", "R"}));
    CHECK_CONTAINS(made.err, "trained on other weights");
  }

  void the_start_token_and_the_context_follow_the_training() {
    const fs::path folder = sandbox_.folder();
    result_of({"train-dictionary", "tiny-gelu", "--corpus", text_, "--steps", "2", "--batch-tokens",
               "64", "--window", "4", "--no-bos", "-o", folder.c_str()});
    const QStringList words{"features", "tiny-gelu",   "--dictionary", folder.c_str(),
                            "--text",   "a b c d e f", "--json"};
    const Outcome without = residua_with(words);
    QVERIFY(without.json()["provenance"]["start_token"].is_null());
    CHECK_CONTAINS(without.err, "first 4 positions");
    QVERIFY(
        residua_with(words + QStringList{"--bos"}).json()["provenance"]["start_token"].is_number());
  }

  void features_are_an_arm_of_a_study_with_controls_of_neurons() {
    const fs::path folder = sandbox_.folder();
    const QString study = (folder / "a.study").c_str();
    result_of({"study", "new", study, "--arm", "Neurons=tiny-gelu", "Features=" + index_,
               "--control", "untrained", "random-directions", "--neurons", "4", "--rater", "R",
               "--shading", "peak"});
    result_of({"study", "packets", study, "-o", folder.c_str()});
    for (const QStringList& step : {QStringList{"script", (folder / "R.packet").c_str()},
                                    {"import", study, (folder / "R.packet").c_str()},
                                    {"lock", study},
                                    {"unblind", study}})
      result_of(QStringList{"study"} + step);
    const QString methods =
        result_of({"study", "report", study})["methods"].get<std::string>().c_str();
    CHECK_CONTAINS(methods, "Features (features of the dictionary tiny-gelu-sae [sae-");
    CHECK_CONTAINS(methods, "which has 2,048 in a layer, in layer 0 of tiny-gelu)");
    CHECK_CONTAINS(methods, "Untrained (neurons, in layer 0 of untrained tiny-gelu)");
  }
};

REGISTER_TEST(FeatureCommandsTest)
#include "feature_commands_test.moc"
