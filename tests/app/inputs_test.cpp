// No command or export replaces one of its own inputs, by whatever path or link.

#include <QAction>
#include <QDir>
#include <QFileDialog>
#include <QLineEdit>

#include "engine/analyses/request/command_line.h"
#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;

class InputsTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  fs::path folder_;

  /// % is the folder.
  Outcome run(const std::string& command) const {
    QStringList arguments;
    for (const std::string& word :
         words_of("residua " + replace_all(command, "%", folder_.string())))
      arguments << QString::fromStdString(word);
    return residua_with(arguments);
  }

 public:
  explicit InputsTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() {
    folder_ = sandbox_.copy_of("release/inputs");
    fs::rename(sandbox_.copy_of("models/gpt2_f16_shards"), folder_ / "shards");
    fs::create_directory(folder_ / "texts");
    write_atomically(folder_ / "texts/rows.csv", "text\nthe king\n");
    fs::create_directory_symlink(folder_ / "small", folder_ / "linked");
    fs::create_symlink(folder_ / "pairs.csv", folder_ / "soft.csv");
    fs::create_hard_link(folder_ / "small/model.safetensors", folder_ / "hard.safetensors");
    fs::create_symlink(folder_ / "small/config.json", folder_ / "config.csv");
    fs::create_symlink(folder_ / "small.index", folder_ / "index.csv");
    fs::create_symlink(folder_ / "studies/done.study", folder_ / "study.csv");
    fs::create_symlink(folder_ / "tasks/words.jsonl", folder_ / "task.csv");
    fs::create_symlink(folder_ / "small/tokenizer.json", folder_ / "tokenizer.csv");
  }

  void a_command_refuses_data() {
    QTest::addColumn<QString>("command");
    QTest::addColumn<QString>("output");
    const auto add = [](const char* name, const char* command, const char* output) {
      QTest::newRow(name) << command << output;
    };
    const char* save = "run %/small --text a --save logits";
    add("weights", save, "small/model.safetensors");
    add("by another path", save, "texts/../small/./model.safetensors");
    add("through a linked folder", save, "linked/model.safetensors");
    add("a hard link", save, "hard.safetensors");
    add("the model by a link", "attention %/linked --text a", "small/model.safetensors");
    add("the model by its config", "attention %/small/config.json --text a",
        "small/model.safetensors");
    add("the weights by name", "attention %/small/model.safetensors --text a",
        "small/model.safetensors");
    add("a shard", "run %/shards --ids 1 --save logits", "shards/model-00001-of-00003.safetensors");
    add("the config", "info %/small", "config.csv");
    add("a tokenizer", "tokenize %/shards --text a --tokenizer %/small", "tokenizer.csv");
    add("the text", "tokenize %/small --text-file %/pairs.csv", "pairs.csv");
    add("pairs", "patch %/small --pairs %/pairs.csv", "pairs.csv");
    add("pairs by a link", "patch %/small --pairs %/soft.csv", "pairs.csv");
    add("a corpus", "corpus %/small --corpus %/texts/rows.csv", "texts/rows.csv");
    add("in a corpus's folder", "bigrams %/small --token a --corpus %/texts", "texts/rows.csv");
    add("an index", "neurons %/small.index", "index.csv");
    add("a study", "study report %/studies/done.study", "study.csv");
    add("a task", "eval %/small %/tasks", "task.csv");
    add("a figure", "restyle %/figures/eigen.svg", "figures/eigen.svg");
    add("a scan's corpus", "scan %/small %/stories.txt --overwrite", "stories.txt");
    add("a merge's shard", "merge %/small.index --overwrite", "small.index");
  }

  void a_command_refuses() {
    QFETCH(QString, command);
    QFETCH(QString, output);
    const fs::path path = folder_ / output.toStdString();
    const std::string before = bytes_of(path);
    const Outcome outcome = run(command.toStdString() + " -o " + path.string());
    QCOMPARE(outcome.status, 1);
    CHECK_CONTAINS(outcome.err, "it is an input");
    QVERIFY(bytes_of(path) == before);
  }

  void what_an_input_was_made_from_is_spared_too() {
    write_atomically(folder_ / "rows.csv", "text\nthe king and the queen\n");
    const std::string rows = bytes_of(folder_ / "rows.csv");
    QCOMPARE(run("scan %/small %/rows.csv -o %/rows.index").status, 0);
    QCOMPARE(run("bigrams %/small --token a --corpus %/rows.csv -o %/rows.svg").status, 0);
    for (const std::string command :
         {"neurons %/rows.index", "labels %/rows.index", "restyle %/rows.svg"})
      CHECK_CONTAINS(run(command + " -o %/rows.csv").err, "it is an input");
    CHECK_CONTAINS(run("neurons %/rows.index -o %/config.csv").err, "the model of an index");

    WindowDriver user;
    user.open(folder_ / "small");
    user.bench.workspace.save(folder_ / "rows.csv");
    CHECK_CONTAINS(user.shown_text(), "it is not a workspace");
    user.bench.open({folder_ / "rows.index"});
    user.settle();
    for (QAction* action : user.window.findChildren<QAction*>()) {
      if (action->text().startsWith("Export labels")) action->trigger();
    }
    emit user.window.findChild<QFileDialog*>()->filesSelected({(folder_ / "rows.csv").c_str()});
    CHECK_CONTAINS(user.shown_text(), "the corpus of an index");
    QVERIFY(bytes_of(folder_ / "rows.csv") == rows);
  }

  void an_export_s_relative_paths_are_found_from_another_folder() {
    fs::create_directory(folder_ / "drawn");
    write_atomically(folder_ / "pairs.csv", "clean,corrupt\nAnn the king was,Ann a king was\n");
    const QString first_folder = QDir::currentPath();
    QDir::setCurrent(folder_.c_str());
    const Outcome drawn = run("patch small --pairs pairs.csv --metric loss -o drawn/sweep.svg");
    QDir::setCurrent(first_folder);
    QVERIFY2(drawn.status == 0, qPrintable(drawn.err));
    CHECK_CONTAINS(run("restyle %/drawn/sweep.svg -o %/pairs.csv").err, "it is an input");

    WindowDriver user;
    user.bench.open({folder_ / "drawn/sweep.svg"});
    user.settle();
    CHECK_CONTAINS(user.shown_commands().join("\n"), (folder_ / "pairs.csv").c_str());
  }

  void an_output_beside_the_inputs_can_be_written_again() {
    for (const char* command :
         {"attention %/small --text a -o %/small/grid.csv",
          "run %/small/model.safetensors --text a --save logits -o %/small/logits.safetensors",
          "eval %/small/model.safetensors %/tasks --limit 1 -o %/tasks/accuracy.csv",
          "scan %/small/model.safetensors %/texts -o %/texts/its.index"}) {
      for (int time = 0; time < 2; ++time) {
        const Outcome outcome = run(command);
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
      }
    }
  }

  void redrawing_spares_a_pin_s_inputs() {
    write_atomically(folder_ / "pins.residua",
                     R"({"format": "residua-workspace", "format_version": 2, "figures": [
        {"name": "pairs", "request": {"analysis": "heads", "parameters": {"model": "./small"}}},
        {"name": "sweep", "request": {"analysis": "patch", "parameters": {"model": "./small", "pairs": "./pairs.csv"}}}]})");
    const std::string before = bytes_of(folder_ / "pairs.csv");
    CHECK_CONTAINS(run("redraw %/pins.residua --accept-changes --format csv -o %").err,
                   "it is an input");
    QVERIFY(bytes_of(folder_ / "pairs.csv") == before);
  }

  void the_window_s_export_refuses() {
    WindowDriver user;
    const fs::path corpus = folder_ / "texts/rows.csv";
    const std::string before = bytes_of(corpus);
    user.bench.views.show(
        Request::from_words({"terms", folder_ / "small", "--corpus", folder_ / "texts"}));
    user.settle();
    user.choose("Term importance", "Export data");
    user.type("File", corpus.c_str());
    QTest::keyClick(&user.find<QLineEdit>("File"), Qt::Key_Return);
    user.settle();
    CHECK_CONTAINS(user.shown_text(), "it is an input");
    QVERIFY(bytes_of(corpus) == before);
  }
};

REGISTER_WINDOW_TEST(InputsTest)
#include "inputs_test.moc"
