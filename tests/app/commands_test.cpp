#include <QImage>

#include <nlohmann/json.hpp>

#include "engine/core/json.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using Values = std::vector<float>;

class CommandsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const QString model_ = sandbox_.text_model().c_str();
  const Arrays expected_ = read_arrays(fixture("models/gpt2/expected.tensors"));

  // On the ids of the fixture's expected values.
  Outcome on_ids(const char* command, const QStringList& more) const {
    QStringList ids;
    for (const TokenId id : ids_in(expected_)) ids << QString::number(id);
    return residua_with(QStringList{command, model_, "--no-bos", "--ids", ids.mid(0, 9).join(' ')} +
                        more);
  }

  QString output(const char* name) { return (sandbox_.folder() / name).c_str(); }

 private slots:
  void info() {
    const Json info = residua_with({"info", model_, "--json"}).json();
    const Json expected{{"n_layers", 2}, {"n_heads", 3},   {"d_model", 12}, {"d_head", 4},
                        {"d_mlp", 20},   {"d_vocab", 400}, {"n_ctx", 80}};
    for (const auto& item : expected.items())
      QCOMPARE(info.at(item.key()).dump(), item.value().dump());
    QCOMPARE(info.at("provenance").at("format_version").get<int>(), 1);
  }

  void tokenize_takes_text_as_it_is() {
    const Json bytes = residua_with({"tokenize", model_, "--json", "--text-file",
                                     sandbox_.file("t", "\xFF\r\n").c_str()})
                           .json();
    QCOMPARE(bytes.at("tokens").at(0).get<std::string>(), "<|endoftext|>");
    QCOMPARE(bytes.at("tokens").at(1).get<std::string>(), "\\xFF");
    for (const char* text : {"- a list", "--json", "[a,b]", " ", "\"quoted\"", "a=b"}) {
      std::string joined;
      const Json result =
          residua_with({"tokenize", model_, "--no-bos", "--json", "--text", text}).json();
      for (const Json& token : result.at("tokens")) joined += token;
      QCOMPARE(joined.c_str(), text);
    }
  }

  void run() {
    const Values& losses = expected_.at("token_losses").values;
    const Json result = on_ids("run", {"--json"}).json();
    CHECK_NEAR(result.at("token_losses").get<Values>(), Values(losses.begin(), losses.begin() + 8),
               1e-4);
    CHECK_NEAR(result.at("loss").get<float>(),
               std::accumulate(losses.begin(), losses.begin() + 8, 0.0F) / 8, 1e-4);
    QVERIFY(residua_with({"run", model_, "--text", "x", "--no-bos", "--json"})
                .json()
                .at("loss")
                .is_null());
  }

  void run_saves_sites() {
    const QString path = output("sites.safetensors");
    QCOMPARE(
        on_ids("run", {"--save", "blocks.*.attn.hook_z", "--save", "logits", "-o", path}).status,
        0);
    const Arrays saved = read_arrays(path.toStdString());
    QCOMPARE(saved.size(), 3U);
    for (const auto& [name, array] : saved) {
      QCOMPARE(array.shape, expected_.at(name).shape);
      CHECK_NEAR(array.values, expected_.at(name).values, 1e-4);
    }
  }

  void attention() {
    const Values& stacked = expected_.at("blocks.1.attn.hook_pattern").values;
    const Json pattern = on_ids("attention", {"--head", "1.2", "--json"}).json().at("pattern");
    QCOMPARE(pattern.size(), 9U);
    CHECK_NEAR(pattern.back().get<Values>(), Values(stacked.end() - 9, stacked.end()), 1e-5);
  }

  void heads() {
    const Json heads = residua_with({"heads", model_, "--json"}).json().at("heads");
    QCOMPARE(heads.size(), 6U);
    QCOMPARE(heads.at(4).at("head").get<std::string>(), "1.1");
    for (const char* key : {"induction", "previous_token", "duplicate_token"})
      QVERIFY(heads.at(4).at(key) > 0);
  }

  void the_weight_commands_find_the_planted_circuit() {
    const QString model = sandbox_.planted_model().c_str();
    const Json eigen =
        residua_with({"eigen", model, "--circuit", "full-ov", "--head", "1.0", "--json"})
            .json()
            .at("heads")
            .at(0);
    CHECK_NEAR(eigen.at("positivity").get<float>(), 1, 1e-4);
    QCOMPARE(eigen.at("eigenvalues").at(0).size(), 2U);
    const Json map = residua_with({"composition", model, "--kind", "k", "--json"}).json();
    const Json pair = map.at("scores").at(2);
    QCOMPARE(map.at("scores").size(), 4U);
    QCOMPARE(pair.at("from").dump() + pair.at("to").dump(), R"("0.1""1.0")");
    CHECK_NEAR(pair.at("score").get<float>(), 0.25F - map.at("baseline").get<float>(), 1e-5);
    const Json table = residua_with({"skip-trigrams", model, "--head", "1.0", "--keys-through",
                                     "0.1", "--source", "7", "--top", "2", "--json"})
                           .json();
    QCOMPARE(table.at("destinations").at(0).at("id").get<int>(), 7);
    QCOMPARE(table.at("outs").size(), 2U);
  }

  void every_command_works_on_every_family() {
    for (const fs::path& folder : fs::directory_iterator(fixture("models"))) {
      for (const QStringList& command : {QStringList{"info"},
                                         {"heads", "--runs", "1"},
                                         {"run", "--ids", "1 2 3"},
                                         {"attention", "--ids", "1 2 3", "--output-weighted"},
                                         {"eigen"},
                                         {"composition"},
                                         {"skip-trigrams", "--head", "1.1", "--source", "3"},
                                         {"positions", "--head", "1.0"},
                                         {"clean-up"}}) {
        const Outcome outcome = residua_with(command + QStringList{folder.c_str(), "--json"});
        QVERIFY2(outcome.status == 0 && outcome.json().contains("provenance"),
                 qPrintable(outcome.err));
      }
    }
  }

  void a_png_has_the_size_asked_for_at_any_screen_scale() {
    QImage first;
    for (const char* scale : {"1", "1.5", "2"}) {
      const QString path = output("grid.png");
      QCOMPARE(residua_with({"attention", model_, "--text", "the cat", "--size", "6x4", "--dpi",
                             "300", "-o", path},
                            {{"QT_SCALE_FACTOR", scale}})
                   .status,
               0);
      if (first.isNull()) first.load(path);
      QCOMPARE(QImage(path).size(), QSize(1800, 1200));
      QCOMPARE(QImage(path), first);
    }
  }

  void failures_data() {
    QTest::addColumn<QStringList>("arguments");
    QTest::addColumn<int>("status");
    QTest::addColumn<QString>("words");
    const auto row = [](const QStringList& arguments, int status, const char* words) {
      QTest::newRow(words) << arguments << status << words;
    };
    row({"run", model_, "--text", ""}, 1, "The text is empty");
    row({"run", model_, "--text", QString("x ").repeated(100)}, 1, "context holds 80");
    row({"run", model_, "--text-file", "/no/such/text"}, 1, "/no/such/text");
    row({"run", model_, "--text", "x", "--save", "nothing", "-o", output("a.safetensors")}, 1,
        "no site 'nothing'");
    row({"attention", model_, "--text", "x", "--head", "2.0"}, 1, "2.0");
    row({"heads", model_, "-o", "/no/such/folder/a.svg"}, 1, "/no/such/folder");
    row({"info", "lab/absent"}, 1, "HF_HUB_OFFLINE");
    row({model_}, 1, "no display");
    row({"eigen", model_, "--head", "0.3"}, 1, "0.3");
    row({"skip-trigrams", model_, "--head", "1.0", "--source", "#$"}, 1, "is 2 tokens: '#' '$'");
    row({"skip-trigrams", model_, "--head", "0.0", "--keys-through", "1.0", "--source", "x"}, 1,
        "not in an earlier layer");
    row({"composition", fixture("torch/zip.pth").c_str()}, 1, "this model has 1 layer");
    row({"virtual-weights", model_, "--from", "mlp1", "--to", "0.0.q"}, 1, "does not come after");
    row({"corpus", model_, "--corpus", sandbox_.file("a.parquet", "PAR1").c_str()}, 1,
        "this Parquet file is damaged");
    row({"run", model_}, 2, "needs --text");
    row({"heads", model_, "--threads", "-1"}, 2, "--threads");
    row({"heads", model_, "-o", "a.docx"}, 2, "cannot write");
    row({"haeds", model_}, 2, "'haeds' is not a command");
  }

  void failures() {
    QFETCH(const QStringList, arguments);
    QFETCH(const int, status);
    QFETCH(const QString, words);
    const Outcome outcome = residua_with(arguments);
    CHECK_CONTAINS(outcome.err, words);
    QCOMPARE(outcome.status, status);
    QCOMPARE(outcome.out, "");
  }
};

REGISTER_TEST(CommandsTest)
#include "commands_test.moc"
