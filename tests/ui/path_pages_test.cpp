#include <QApplication>
#include <QFileDialog>
#include <QPushButton>

#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

namespace {

// The page, what to press on it, and a figure that it then shows.
const std::vector<std::array<const char*, 3>>& all_views() {
  static const std::vector<std::array<const char*, 3>> views{
      {"Attribution page", "Direct logit attribution", "Parts of the logit"},
      {"Attribution page", "Direct logit attribution", "By head and MLP"},
      {"Attribution page", "Source tokens", "Shaded prompt"},
      {"Attribution page", "Logit effect", "Shaded prompt"},
      {"Attribution page", "Logit lens", "Logit lens"},
      {"Attribution page", "The answer", "Logit lens"},
      {"Attribution page", "QK attribution", "Parts of the score"},
      {"Attribution page", "QK attribution", "Query sources"},
      {"Attribution page", "QK attribution", "Key sources"},
      {"Attribution page", "Term importance", "Term importance"},
      {"Attribution page", "Q and K", "Term importance"},
      {"Attribution page", "Layer", "Term importance"},
      {"Attribution page", "Virtual heads", "Virtual heads"},
      {"Attribution page", "Virtual heads", "Virtual pattern"},
      {"Composition page", "K", "The edge on the prompt"},
      {"Composition page", "V", "The edge on the prompt"},
      {"Attention page", "One head", "One head"},
      {"Attention page", "Predictions", "Loss on each token"},
      {"Patching page", "Layer input", "Patching"},
      {"Patching page", "Heads by position", "Patching"},
      {"Patching page", "Path patching", "Patching"}};
  return views;
}

}  // namespace

class PathPagesTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;

  const Place& place() const { return user_->bench.navigator.place(); }
  const Figure& figure(const char* name) const { return *user_->view(name).figure(); }
  QString row(const char* name, Index item) const { return figure(name).describe({.item = item}); }
  float last_loss() const { return user_->bench.prompt.run()->token_losses.back(); }

  void intervene(const QString& entry) { user_->choose_from("Intervene", entry); }

  void type_pair(const QStringList& texts) {
    user_->bench.task.set_source({});
    user_->press("Patching page");
    for (int i = 0; i < 4; ++i)
      user_->type(QStringList{"Clean prompt", "Corrupt prompt", "Answer", "Wrong answer"}[i],
                  texts[i]);
  }

 public:
  explicit PathPagesTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() { user_ = std::make_unique<WindowDriver>(); }
  void cleanup() { user_.reset(); }

  void the_planted_circuit_is_found_and_proved() {
    user_->open(sandbox_.planted_model());
    user_->type("Prompt", "1 2 3 4 2 3");
    user_->press("One head");
    user_->click("One head", {.query = 5, .key = 3});
    CHECK_CONTAINS(row("QK attribution of the cell", 0), "L0H1");
    user_->press("More");
    CHECK_CONTAINS(figure("Parts of the score").caption().title, "“2” (5) → “3” (3)");
    user_->click("Parts of the score", {.item = 0});
    user_->press("Direct logit attribution");
    CHECK_CONTAINS(row("Parts of the logit", 0), "L1H0");

    user_->press("Composition page");
    QVERIFY(last_loss() < 0.01);
    user_->press("Cut this edge");
    QVERIFY(last_loss() > 1);
    user_->press("Before");
    QVERIFY(last_loss() < 0.01);
    user_->press("After");
    user_->press("Attribution page");
    CHECK_CONTAINS(row("Parts of the logit", 0), "  →  ");
    user_->press("Remove: Cut L0H1 → L1H0 K");
    QVERIFY(last_loss() < 0.01);
    QVERIFY(!user_->shown_text().contains("Loss 0"));
  }

  void an_edge_of_one_model_cannot_be_cut_in_the_next() {
    user_->open("tiny-0l");
    const ModelPtr without_heads = user_->bench.models.current();
    user_->open(sandbox_.planted_model());
    user_->press("Composition page");
    const auto& cut = user_->find<QPushButton>("Cut this edge");
    // The page has not yet had its turn to refresh.
    user_->bench.models.select(without_heads);
    QVERIFY(!cut.isVisible());
    user_->open("tiny-attn-2l");
    QVERIFY(cut.isVisible());
  }

  void the_dialog_adds_any_intervention() {
    user_->open(sandbox_.text_model());
    user_->type("Prompt", "the cat sat");
    intervene("Any heads");
    user_->type("Targets", "mlp9");
    user_->press("Add");
    CHECK_CONTAINS(user_->shown_text(), "There is no 'mlp9'");
    user_->type("Targets", "L0N3, 1.1");
    user_->type("Positions", "1, 2");
    user_->press("Resample ablation");
    user_->press("Add");
    QCOMPARE(user_->bench.prompt.run()->provenance.interventions,
             (std::vector<std::string>{"resample:mlp0.3@1-2", "resample:1.1@1-2"}));
    user_->type("Reference text", "a");
    CHECK_CONTAINS(user_->shown_text(), "positions do not match");
    user_->open(sandbox_.planted_model());
    QVERIFY(user_->bench.prompt.interventions().empty());
  }

  void patching_finds_the_head_and_explains_bad_pairs() {
    user_->open(sandbox_.planted_model());
    type_pair({"1 2 3 4 2", "1 2 5 4 2", "3", "5"});
    user_->click("Model map", {HeadId{0, 0}});
    user_->click("Patching", {HeadId{1, 0}});
    QCOMPARE(place().head, (HeadId{1, 0}));
    QVERIFY(figure("Patching").describe({HeadId{1, 0}}).section(' ', -1).toDouble() > 0.99);
    user_->type("Corrupt prompt", "1 2 5 5 4 2");
    CHECK_CONTAINS(user_->shown_text(), "6 tokens against 7");

    user_->choose_from("Choose a task", "From a CSV");
    emit user_->window.findChild<QFileDialog*>()->filesSelected(
        {sandbox_
             .file("p.csv", "clean;corrupt;answer;versus\n1 2 3 2;1 2 5 2;3;5\n4 6 4;4 7 4;6;7\n")
             .c_str()});
    user_->settle();
    CHECK_CONTAINS(figure("Patching").caption().title, "2 pairs");
    QCOMPARE(user_->redraw_by_command("Patching", sandbox_.folder()), "");
    WindowDriver by_view;
    by_view.bench.views.restore(
        ui::read_view({to_json(user_->bench.views.capture_page()), "a view"}));
    by_view.settle();
    QCOMPARE(by_view.shown_commands(), user_->shown_commands());
    WindowDriver by_request;
    by_request.show(figure("Patching"));
    QCOMPARE(by_request.shown_commands(), user_->shown_commands());
  }

  void each_figure_s_command_redraws_it() {
    user_->open(sandbox_.text_model());
    user_->type("Prompt", "the cat sat");
    type_pair({"the#sat", "the$sat", "a", "b"});
    user_->bench.navigator.pick({.head = HeadId{1, 1}, .query = 3, .partner = HeadId{0, 1}},
                                Gesture::Click);
    intervene("Resample ablation");
    user_->bench.navigator.pick({HeadId{1, 2}}, Gesture::Click);
    intervene("Cut L0H1 → L1H2 Q");
    for (const auto& [page, view, name] : all_views()) {
      user_->press(page);
      user_->press(view);
      QCOMPARE(user_->redraw_by_command(name, sandbox_.folder()), "");
    }
    user_->press("Attribution page");
    user_->press("Term importance");
    user_->bench.circuits.set_corpus(
        {{sandbox_.file("a.txt", QString("the cat sat. ").repeated(20).toStdString())}});
    user_->settle();
    CHECK_CONTAINS(figure("Term importance").caption().command, "--corpus");
    QCOMPARE(user_->redraw_by_command("Term importance", sandbox_.folder()), "");
  }

  void every_family_fills_every_view() {
    for (const char* name :
         {"gpt_neo", "gpt_neox", "qwen3", "gemma2", "lens_shortformer", "lens_solu_old"}) {
      user_->open(fixture("models/") / name);
      type_pair({"1 2 3", "1 4 3", "5", "6"});
      user_->bench.navigator.pick({.head = HeadId{1, 1}, .partner = HeadId{0, 1}}, Gesture::Click);
      for (const auto& [page, view, shown] : all_views()) {
        user_->press(page);
        user_->press(view);
        CHECK_CONTAINS(qt(figure(shown).caption().provenance.model), name);
      }
    }
  }
};

REGISTER_WINDOW_TEST(PathPagesTest)
#include "path_pages_test.moc"
