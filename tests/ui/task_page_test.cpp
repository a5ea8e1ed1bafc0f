#include <QPlainTextEdit>
#include <QPushButton>
#include <QTableView>

#include "engine/core/atomic_file.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class TaskPageTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;

  const Figure& figure(const char* name) const { return *user_->view(name).figure(); }
  QString row(const char* name, Index item) const { return figure(name).describe({.item = item}); }
  TaskStore& task() const { return user_->bench.task; }
  float faithfulness() const {
    return figure("Faithfulness").data()["lists"][1]["rows"][0]["value"];
  }

  // The dialog draws its rows once the typing has paused.
  QString preview() const {
    QTest::qWait(300);
    user_->settle();
    return user_->find<QPlainTextEdit>("The first rows").toPlainText();
  }

  // Its head 0.1 attends to the previous token, and 1.0 is an induction head.
  void open_planted_model() {
    user_->open(sandbox_.planted_model());
    task().set_source({.built_in = BuiltInTask::Induction, .rows = 6});
    user_->press("Task page");
  }

  void open_file(const fs::path& path) {
    user_->bench.open({path});
    user_->settle();
  }

  void intervene(const std::vector<std::string>& texts) {
    user_->bench.prompt.set_interventions(
        parse_interventions(texts, user_->bench.models.current()->architecture()));
    user_->settle();
  }

 public:
  explicit TaskPageTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() { user_ = std::make_unique<WindowDriver>(); }
  void cleanup() { user_.reset(); }

  void the_default_model_opens_on_a_task_that_it_can_do() {
    user_->open("tiny-attn-2l");
    QVERIFY(!task().is_in_use());
    user_->press("Task page");
    QCOMPARE(task().source().built_in, BuiltInTask::Induction);
    CHECK_CONTAINS(user_->shown_text(), "Accuracy 9");
    QVERIFY(!user_->shown_text().contains("fails"));
    task().set_source({.built_in = BuiltInTask::Agreement, .rows = 20});
    user_->settle();
    CHECK_CONTAINS(user_->shown_text(), "The model fails this task");
  }

  void rows_are_sorted_stepped_through_and_opened() {
    open_planted_model();
    auto& table = user_->find<QTableView>("Table of rows");
    table.sortByColumn(4, Qt::AscendingOrder);
    table.setCurrentIndex(table.model()->index(0, 0));
    const std::vector<float> clean = task().measured()->clean;
    QCOMPARE(clean[task().row()], std::ranges::min(clean));
    user_->press("Open as the prompt");
    const PromptPair& weakest = task().task()->rows[task().row()];
    QCOMPARE(user_->bench.prompt.run()->prompt.ids, weakest.clean.ids);
    CHECK_NEAR(figure("Parts of the logit").data()["lists"][1]["rows"].back()["value"].get<float>(),
               std::ranges::min(clean), 1e-3);

    // A named position follows the prompt while that is one of the rows.
    intervene({"zero:0.1@B"});
    user_->press("Next row");
    QCOMPARE(user_->bench.prompt.run()->prompt.ids, task().task()->rows[task().row()].clean.ids);
    QCOMPARE(user_->bench.prompt.run()->provenance.interventions,
             std::vector<std::string>{"zero:0.1@5"});
    user_->type("Prompt", "1 2 3");
    CHECK_CONTAINS(user_->shown_text(), "Not applied");
  }

  void the_planted_circuit_is_found_and_tested() {
    open_planted_model();
    user_->press("Direct logit attribution");
    CHECK_CONTAINS(row("Mean parts of the logit", 0), "L1H0");
    CHECK_CONTAINS(row("Mean parts of the logit", 0), "(standard error)");
    user_->click("Mean parts of the logit", {.item = 0});
    user_->press("QK attribution");
    user_->type("Key position", "C");
    CHECK_CONTAINS(user_->shown_text(), "No position is named 'C'");
    user_->type("Key position", "b");
    CHECK_CONTAINS(row("Mean parts of the score", 0), "L0H1");
    const int computed = user_->bench.circuits.results()->computed();
    user_->press("Attention");
    CHECK_CONTAINS(row("Most attention", 0), "L1H0");
    // Its three figures share one result.
    QVERIFY(user_->view("Attention between named positions").figure());
    QCOMPARE(user_->bench.circuits.results()->computed(), computed + 1);
    user_->press("Ablation");
    CHECK_CONTAINS(row("Largest changes", 0), "L1H0");

    user_->press("Circuit test");
    user_->type("Groups", "Both: L0H1, 1.0, l1h1");
    CHECK_NEAR(faithfulness(), 1, 0.05);
    CHECK_CONTAINS(row("Minimality", 0), "L1H0  Both");
    user_->type("Groups", "Late: 1.0 @ B");
    CHECK_NEAR(faithfulness(), 0, 0.2);
  }

  void any_number_of_interventions_is_one_line_and_head_scores_follow_them() {
    open_planted_model();
    user_->press("Head scores page");
    const auto induction = [&] {
      return user_->bench.head_scores.current()->of(HeadScore::Induction, {1, 0});
    };
    QVERIFY(induction() > 0.9);
    intervene({"cut:0.1:1.0.k"});
    QVERIFY(induction() < 0.3);
    CHECK_CONTAINS(figure("Loss on repeated tokens").caption().command,
                   "--intervene cut:0.1:1.0.k");
    const int height = user_->find<QFrame>("Interventions").height();
    intervene({"mean:all", "zero:all@1", "zero:0.*@2", "freeze:all"});
    QVERIFY(user_->find<QFrame>("Interventions").height() <= height + 6);
    QCOMPARE(user_->find<QPushButton>("All the interventions").text(), "11 interventions");
    user_->press("Before");
    QVERIFY(induction() > 0.9);
  }

  void a_click_on_an_mlp_lists_its_neurons() {
    user_->open(sandbox_.planted_neurons());
    user_->type("Prompt", "1 7");
    user_->press("Attribution page");
    user_->type("Answer", "11");
    user_->click("By head and MLP", {.mlp = 0});
    CHECK_CONTAINS(row("Neurons of the MLP", 0), "L0N0");
    task().set_source({.clean = "1 7", .corrupt = "1 9", .answer = "11", .versus = "12"});
    user_->press("Task page");
    user_->press("Direct logit attribution");
    CHECK_CONTAINS(figure("Neurons of the MLP").caption().command, "--clean '1 7'");
    user_->click("Neurons of the MLP", {.item = 0});
    QCOMPARE(user_->bench.navigator.place().neuron, (Unit{kNeuronSpace, 0, 0}));
  }

  void a_file_that_is_rewritten_is_read_again() {
    open_planted_model();
    const std::string lines = "clean,corrupt,answer,versus\n1 2 3 2,1 2 5 2,3,5\n";
    const fs::path file = sandbox_.file("rows.csv", lines);
    task().set_source({.file = file});
    user_->settle();
    write_atomically(file, lines + "4 6 4,4 7 4,6,7\n");
    QTRY_VERIFY(task().task() && task().task()->size() == 2);
  }

  void workspaces_keep_tasks_and_circuits() {
    open_planted_model();
    user_->choose_from("Choose a task", "Edit these templates");
    user_->type("Task's name", "Short");
    user_->type("Templates", "{A1} {B} {e} {A2}");
    CHECK_CONTAINS(preview(), "changes a, which is in no template");
    user_->type("Changes", "A1 = new4");
    CHECK_CONTAINS(preview(), "6 rows, with the positions A1, B, A2, END");
    user_->press("Use this task");
    user_->press("Circuit test");
    user_->type("Groups", "Induction: 1.0");
    user_->bench.workspace.pin(figure("Faithfulness"), {});
    user_->type("Groups", "Induction: L0H1, 1.0");
    const QStringList shown = user_->shown_commands();
    const fs::path file = sandbox_.folder() / "work.residua";
    user_->bench.workspace.save(file);

    cleanup();
    init();
    open_file(file);
    QCOMPARE(user_->shown_commands(), shown);
    QCOMPARE(user_->find<QPushButton>("Choose a task").text(), "Task: Short");
    // An edit to a pin's older circuit makes a new one, and leaves the later.
    const Pin pin = user_->bench.workspace.contents().pins.at(0);
    user_->bench.views.reopen(pin.view, pin.request, pin.weights_hash);
    user_->settle();
    user_->type("Groups", "1.1");
    QVERIFY(
        (user_->bench.workspace.contents().circuits ==
         std::map<QString, QString>{{"Circuit 1", "Induction: 0.1, 1.0"}, {"Circuit 2", "1.1"}}));
  }

  void version_3_opens() {
    open_file(fixture("saved/workspace_format_3.residua"));
    QCOMPARE(user_->find<QPushButton>("Choose a task").text(), "Task: Copying");
    CHECK_CONTAINS(figure("Minimality").caption().command, "--keep 'Induction: 1.* @ END'");
    open_file(fixture("saved/figure_format_3.svg"));
    CHECK_CONTAINS(figure("Patching").caption().command, "--task induction");
  }
};

REGISTER_WINDOW_TEST(TaskPageTest)
#include "task_page_test.moc"
