// Replays tests/fixtures/release/cases.txt, and compares the results with the release's.
// RESIDUA_CASES=eigen,patch runs only those sections of the list.

#include <QDir>
#include <QTest>
#include <iomanip>
#include <sstream>

#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/recorded.h"
#include "tests/support/registry.h"

using namespace residua;
using namespace residua::test;

class ReleasedCommandsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  QString first_folder_ = QDir::currentPath();

  static QStringList words_in(const QString& command) {
    QStringList words;
    std::istringstream stream(command.toStdString());
    for (std::string word; stream >> std::quoted(word);) words << QString::fromStdString(word);
    return words;
  }

  static Json recorded_result(const QString& section, const QString& name) {
    const fs::path path = fixture("release/results") / (section.toStdString() + ".json");
    Json result = Json::parse(bytes_of(path)).at(name.toStdString());
    // The release gave this grid of one head the title "of every head".
    if (section == "eigen" && name == "grid-of-head")
      result.at("figure").at("title") = "Full OV eigenvalues of head 1.0, raw vectors";
    if (section == "test-neuron" || section == "redraw" || name == "test-neuron")
      forget_biased_precision(result);
    if (section == "redraw" && name == "everything")
      allow_study_tables(result.at("files").at("result/study-tables.csv"));
    if (section == "study" && result.contains("json")) allow_study_corrections(name, result);
    return result;
  }

  static void allow_study_corrections(const QString& name, Json& result) {
    Json& json = result["json"];
    // A new study's instruction goes on to say what counts as a rule.
    if (name == "items-of-new") json["instruction"].get_ref<std::string&>() += "<any>";
    if (!json.contains("methods")) return;
    // The release said "with no sign of the arm" whatever the raters had guessed.
    json["methods"] = "<any>";
    // Its intervals of Bang's index were too narrow for so few guesses, or missing.
    for (Json& arm : json["arms"]) {
      Json& index = arm["blinding_index"];
      index["low"] = index["high"] = "<any>";
    }
    if (name == "report-tables") allow_study_tables(result["csv"]);
  }

  // The release subtracted the treatment from the baseline, and had fewer rows. Only the first is
  // compared; the report's JSON has the rest.
  static void allow_study_tables(Json& csv) {
    csv.update({{"count", "<any>"}, {"rows", Json::array({csv["rows"][0]})}});
    csv.erase("sums");
  }

  // The release did not name the columns that it passed over.
  static Json less_newer_notes(Json result) {
    if (result.contains("notes")) {
      std::erase_if(result["notes"].get_ref<Json::array_t&>(), [](const Json& note) {
        return note.get<std::string>().find("columns not read") != std::string::npos;
      });
    }
    return result;
  }

 private slots:
  void cleanup() { QDir::setCurrent(first_folder_); }

  void matches_the_release_data() {
    QTest::addColumn<QString>("section");
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("commands");
    const QStringList wanted = qEnvironmentVariable("RESIDUA_CASES").split(',', Qt::SkipEmptyParts);
    const QString cases = QString::fromStdString(bytes_of(fixture("release/cases.txt")));
    QString section;
    for (const QString& line : cases.split('\n', Qt::SkipEmptyParts)) {
      if (line.startsWith('[')) {
        section = line.mid(1).chopped(1);
      } else if (!line.startsWith('#') && (wanted.isEmpty() || wanted.contains(section))) {
        const QString name = line.section(": ", 0, 0);
        QTest::newRow(qPrintable(section + "/" + name)) << section << name << line.section(": ", 1);
      }
    }
  }

  void matches_the_release() {
    QFETCH(QString, section);
    QFETCH(QString, name);
    QFETCH(QString, commands);
    Json recorded = recorded_result(section, name);
    const fs::path folder = sandbox_.copy_of("release/inputs");
    fs::create_directory_symlink(fixture("models"), folder / "models");
    QDir::setCurrent(folder.c_str());
    const Variables own_labels{{"XDG_DATA_HOME", sandbox_.folder().c_str()}};

    QStringList steps = commands.split(" && ");
    const QStringList last = words_in(steps.takeLast());
    for (const QString& step : steps) {
      const Outcome outcome = residua_with(words_in(step), own_labels);
      QVERIFY2(outcome.status == 0, qPrintable(step + ": " + outcome.err));
    }
    if (recorded.contains("status")) {
      QCOMPARE(residua_with(last, own_labels).status, recorded["status"].get<int>());
      return;
    }

    QStringList more{"--json"};
    if (recorded.contains("csv")) more += {"-o", "out.csv"};
    const Outcome outcome = residua_with(last + more, own_labels);
    QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
    CHECK_AS_RECORDED("JSON", json_difference(recorded["json"], less_newer_notes(outcome.json())));
    // The release did not say on a figure that the text had been cut.
    if (const Index cut = outcome.json()["provenance"]["tokens_left_off"];
        cut > 0 && recorded.contains("figure"))
      recorded["figure"]["title"].get_ref<std::string&>() +=
          " (" + counted(cut, "token") + " left off the end)";
    if (recorded.contains("csv"))
      CHECK_AS_RECORDED("CSV", file_difference(recorded["csv"], folder / "out.csv"));
    if (recorded.contains("figure")) {
      const Outcome drawn = residua_with(last + QStringList{"-o", "out.svg"}, own_labels);
      QVERIFY2(drawn.status == 0, qPrintable(drawn.err));
      CHECK_AS_RECORDED("Figure", file_difference(recorded["figure"], folder / "out.svg"));
    }
    const Json files = recorded.value("files", Json::object());
    for (const auto& [path, file] : files.items())
      CHECK_AS_RECORDED(path, file_difference(file, folder / path));
  }

  void the_comparison_allows_only_rounding_and_new_keys() {
    const Json recorded{{"n", 100000}, {"loss", 2.5}, {"by", "<any>/model"}};
    // A null takes a key away.
    const auto fits = [&](const Json& changes) {
      Json found{{"n", 100000}, {"loss", 2.5}, {"by", "some/model"}};
      found.merge_patch(changes);
      return json_difference(recorded, found).empty();
    };
    QVERIFY(fits({{"loss", 2.50002}, {"new", 1}}));
    QVERIFY(!fits({{"n", 100001}}));
    QVERIFY(!fits({{"loss", 2.501}}));
    QVERIFY(!fits({{"loss", "2.5"}}));
    QVERIFY(!fits({{"loss", nullptr}, {"mean", 2.5}}));
    QVERIFY(!fits({{"by", "some/models"}}));
  }

  void the_comparison_lets_only_ties_change_places() {
    const auto ranked = [](const std::vector<std::pair<int, double>>& entries) {
      Json list = Json::array();
      for (const auto& [id, value] : entries) list.push_back({{"id", id}, {"value", value}});
      return list;
    };
    const Json recorded = ranked({{1, 3.0}, {2, 2.0}, {3, 1.999999}, {4, 1.0}});
    const auto fits = [&](const std::vector<std::pair<int, double>>& entries) {
      return json_difference(recorded, ranked(entries)).empty();
    };
    QVERIFY(fits({{1, 3.0}, {3, 2.000001}, {2, 2.0}, {4, 1.0}}));
    QVERIFY(fits({{1, 3.0}, {2, 2.0}, {3, 2.0}, {9, 1.000001}}));
    QVERIFY(!fits({{2, 2.0}, {1, 3.0}, {3, 2.0}, {4, 1.0}}));
    QVERIFY(!fits({{9, 3.0}, {2, 2.0}, {3, 2.0}, {4, 1.0}}));
    QVERIFY(!fits({{1, 3.0}, {2, 2.0}, {3, 2.0}, {9, 0.99}}));
    QVERIFY(!fits({{1, 3.0}, {2, 2.0}, {3, 2.0}}));
  }

  void the_comparison_covers_rows_that_were_not_kept() {
    const Json recorded{{"header", {"token", "value"}},
                        {"count", 2},
                        {"step", 2},
                        {"rows", Json::array({{"a,\"b", 0.5}})},
                        {"sums", {"<any>", 2.0}}};
    const auto fits = [&](const std::string& rows) {
      return csv_difference(recorded, "token,value\r\n" + rows).empty();
    };
    QVERIFY(fits("\"a,\"\"b\",0.5\r\nc,1.5\r\n"));
    QVERIFY(!fits("\"a,\"\"b\",0.5\r\nc,1.6\r\n"));
    QVERIFY(!fits("a,0.5\r\nc,1.5\r\n"));
    QVERIFY(!fits("\"a,\"\"b\",0.5\r\n"));
  }
};

REGISTER_TEST(ReleasedCommandsTest)

#include "released_commands_test.moc"
