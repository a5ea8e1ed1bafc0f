#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QTableView>

#include "tests/support/checks.h"
#include "tests/support/scans.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class NeuronsPageTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;

  const Figure& figure(const char* name) const { return *user_->view(name).figure(); }
  QString cell(int row, int column) const {
    return user_->find<QTableView>("Neurons").model()->index(row, column).data().toString();
  }

  void fill_scan_dialog(const fs::path& corpus, const fs::path& index) {
    user_->press("Neurons page");
    user_->press("Scan a corpus…");
    user_->type("Text", corpus.c_str());
    user_->type("Save as", index.c_str());
  }

  void test_with(const QString& regex) {
    user_->press("Test");
    user_->type("Regular expression", regex);
    QTest::qWait(450);
    user_->settle();
  }

  void open_planted_index() {
    const fs::path model = sandbox_.planted_neurons();
    user_->open(model);
    user_->bench.open({scanned(sandbox_, open_model({model}),
                               {.corpus = {{sandbox_.file("a.jsonl", id_corpus(100))}}})});
    user_->settle();
  }

  void click_row(const char* name, Index row) { user_->click(name, {.item = row}); }

 public:
  explicit NeuronsPageTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() { user_ = std::make_unique<WindowDriver>(); }
  void cleanup() { user_.reset(); }

  void from_a_scan_to_a_label_that_outlives_it() {
    const fs::path model = sandbox_.planted_neurons();
    const fs::path index = sandbox_.folder() / "a.index";
    user_->open(model);
    user_->type("Prompt", "1 7 11");
    fill_scan_dialog(sandbox_.file("a.jsonl", id_corpus(100)), index);
    user_->press("Scan");
    QCOMPARE(figure("Strongest examples").caption().title, "Neuron L0N0: strongest examples");
    user_->type("Label", "<b>sevens");
    QCOMPARE(read_labels(user_->bench.models.current()->model->weights_hash)
                 .at({kNeuronSpace, 0, 0})
                 .label,
             "<b>sevens");

    user_->press("Edit");
    user_->type("Text to edit", "3 8");
    QCOMPARE(figure("Edited text").describe({.item = 2}), "·8   1");
    const float loss = user_->bench.prompt.run()->token_losses.back();
    user_->press("Zero-ablate");
    QVERIFY(user_->bench.prompt.run()->token_losses.back() > loss + 2);
    user_->press("Connections");
    const FigureCanvas& links = user_->view("Connections");
    Index last = 100;
    while (links.figure()->outline({.item = last}, links.frame()).isEmpty()) --last;
    user_->click("Connections", {.item = last});
    QCOMPARE(user_->bench.navigator.place().neuron, (Unit{kNeuronSpace, 1, 2}));

    user_->find<QComboBox>("Search by").setCurrentIndex(1);
    user_->type("Search", "9");
    QCOMPARE(cell(0, 0), "L0N2");

    user_ = std::make_unique<WindowDriver>();
    user_->open(model);
    user_->press("Neurons page");
    QCOMPARE(user_->bench.neurons.index()->path(), index);
    QCOMPARE(cell(0, 4), "<b>sevens");
  }

  void an_index_is_browsed_without_its_model() {
    const fs::path model = sandbox_.planted_neurons();
    user_->bench.open({scanned(sandbox_, open_model({model}),
                               {.corpus = {{sandbox_.file("a.jsonl", id_corpus(100))}}})});
    user_->settle();
    const FigureCanvas& examples = user_->view("Strongest examples");
    const double height = examples.figure()->height_for(examples.frame());
    user_->click("Strongest examples", *examples.figure()->step({}, {}, examples.frame()));
    QVERIFY(examples.figure()->height_for(examples.frame()) > height);
    test_with("7");
    QCOMPARE(user_->redraw_by_command("Misses", sandbox_.folder()), "");
    user_->press("Logit weights");
    CHECK_CONTAINS(user_->shown_text(), "This needs the model that the index was made from");
    user_->press("Open its model");
    CHECK_CONTAINS(figure("Logit weights").describe({.item = 0}), "11");

    const fs::path index = user_->bench.neurons.index()->path();
    user_->open(fixture("models/gpt2"));
    user_->bench.open({index});
    user_->settle();
    CHECK_CONTAINS(user_->shown_text(), "of other weights");
  }

  void the_surveys_and_the_search_lead_to_a_neuron() {
    open_planted_index();
    for (const char* name : {"Strongest examples", "Histogram", "Logit weights"})
      CHECK_CONTAINS(figure(name).caption().title, "L0N0");
    user_->type("Prompt", "8 9 7");
    user_->press("On the prompt");
    user_->click("Strongest on each token", {.query = 2});
    click_row("Active neurons", 0);
    CHECK_CONTAINS(figure("Strongest examples").caption().title, "L0N2");

    user_->press("Families");
    QCOMPARE(figure("Family members").caption().title, "No family for L0N2");
    click_row("Neuron families", 0);
    click_row("Family members", 2);
    CHECK_CONTAINS(figure("Strongest examples").caption().title, "L1N2");

    user_->press("Layers");
    CHECK_CONTAINS(figure("Clearest of each kind").caption().title, "layer 1");
    click_row("Kinds by layer", 1);
    CHECK_CONTAINS(figure("Clearest of each kind").caption().title, "layer 0");

    user_->find<QComboBox>("Search by").setCurrentText("Fires and promotes");
    user_->type("Search", "7");
    QVERIFY(!cell(2, 0).isEmpty());
    user_->type("Promotes", "11");
    QCOMPARE(cell(0, 0) + cell(1, 0), "L0N0");
  }

  void an_imported_model_s_label_is_marked_until_a_person_edits_it() {
    open_planted_index();
    user_->type("Search", "0.1");
    QCOMPARE(cell(0, 4) + "|" + cell(0, 5), "|7");
    user_->type("Label", "mine");
    user_->choose_from("Index", "Import labels");
    auto* dialog = user_->window.findChild<QFileDialog*>();
    const fs::path table =
        sandbox_.file("a.csv", "layer,neuron,label,model_labelled,label_score\n0,1,sevens,yes,0.9");
    emit dialog->filesSelected({table.c_str()});
    dialog->close();
    user_->settle();
    QCOMPARE(cell(0, 4), "mine");
    user_->press("Replace mine");
    QCOMPARE(cell(0, 4), "LM 0.90: sevens");
    user_->type("Note", "checked");
    CHECK_CONTAINS(user_->shown_text(), "Model-labelled, score 0.90");
    user_->type("Label", "7");
    QCOMPARE(cell(0, 4), "7");
    QVERIFY(!user_->shown_text().contains("Model-labelled"));
  }

  void a_cancelled_scan_is_shown_and_resumed() {
    user_->open(fixture("models/llama"));
    fill_scan_dialog(sandbox_.file("a.jsonl", id_corpus(4000)), sandbox_.folder() / "a.index");
    Job& scanning = user_->bench.neurons.scanning();
    const auto cancel = connect(&user_->bench.jobs, &JobRunner::activity, this, [&] {
      if (scanning.state() == Job::State::Running && scanning.progress().stage.ends_with("left"))
        scanning.cancel();
    });
    user_->press("Scan");
    disconnect(cancel);
    QVERIFY(!user_->bench.neurons.index()->info().is_complete());
    user_->press("Resume the scan");
    QVERIFY(user_->bench.neurons.index()->info().is_complete());
  }

  void each_figure_s_command_redraws_it() {
    for (const fs::path& model :
         {sandbox_.text_model(), fixture("models/gemma2"), fixture("models/lens_solu_old")}) {
      user_->open(model);
      fill_scan_dialog(sandbox_.file("a.jsonl", id_corpus(60)), sandbox_.folder() / "a b.index");
      user_->press("Scan");
      user_->type("Search", "L1N3");
      user_->press("Overview");
      user_->press("Edit");
      test_with("1|2");
      for (const auto& [view, name] :
           std::vector<std::pair<const char*, const char*>>{{"Overview", "Strongest examples"},
                                                            {"Overview", "Logit weights"},
                                                            {"Intervals", "Histogram"},
                                                            {"Intervals", "Interval samples"},
                                                            {"Editor", "Edited text"},
                                                            {"Test", "Precision and recall"},
                                                            {"Test", "Misses"},
                                                            {"Logit weights", "Logit weights"},
                                                            {"Connections", "Connections"},
                                                            {"Similar", "Similar neurons"}}) {
        user_->press(view);
        CHECK_CONTAINS(figure(name).caption().title, "L1N3");
        QCOMPARE(user_->redraw_by_command(name, sandbox_.folder()), "");
      }
    }
  }

  void a_view_holds_the_edited_text() {
    user_->open("tiny-gelu");
    fill_scan_dialog(sandbox_.file("a.txt", "A dog sat on a log."), sandbox_.folder() / "a.index");
    user_->press("Scan");
    user_->press("Editor");
    user_->type("Text to edit", "the cat");
    WindowDriver other;
    other.bench.views.restore(user_->bench.views.capture());
    other.settle();
    CHECK_CONTAINS(other.shown_commands().join(' '), "the cat");
  }

  void a_view_and_a_command_hold_the_kind_of_unit() {
    user_->open("tiny-solu");
    fill_scan_dialog(sandbox_.file("a.txt", "A dog sat on a log."), sandbox_.folder() / "a.index");
    user_->press("Scan");
    for (const auto& [choice, flag] : {std::pair(1, "--after-ln"), std::pair(2, "--head")}) {
      user_->find<QComboBox>("Units").setCurrentIndex(choice);
      user_->type("Search", "0.3");
      const Caption caption = figure("Strongest examples").caption();
      CHECK_CONTAINS(caption.command, flag);
      WindowDriver by_view;
      by_view.bench.views.restore(
          ui::read_view({to_json(user_->bench.views.capture_page()), "a view"}));
      by_view.settle();
      QCOMPARE(by_view.shown_commands(), user_->shown_commands());
      WindowDriver by_request;
      by_request.show(figure("Strongest examples"));
      QVERIFY(by_request.shown_commands().contains(caption.command));
    }
    user_->bench.navigator.pick({.neuron = Unit{kNeuronSpace, 0, 7}}, Gesture::Click);
    QCOMPARE(user_->bench.neurons.space(), kNeuronSpace);
  }

  void a_cancelled_list_says_so_and_is_resumed() {
    user_->open("tiny-gelu");
    user_->press("Neurons page");
    QTest::keyClicks(&user_->find<QLineEdit>("Search"), "0.");
    user_->bench.jobs.running().back()->cancel();
    CHECK_CONTAINS(user_->shown_text(), "Listing the neurons was cancelled.");
    user_->press("Resume");
    QCOMPARE(cell(1, 0), "L0N1");
  }

  void a_model_with_no_mlps_has_its_heads_scanned() {
    user_->open(sandbox_.planted_model());
    fill_scan_dialog(sandbox_.file("a.txt", "1 2 3 4 1 2 3 4"), sandbox_.folder() / "a.index");
    user_->press("Scan");
    QCOMPARE(figure("Strongest examples").caption().title, "Head L1H0: strongest examples");
    user_->press("Edit");
    QCOMPARE(user_->bench.prompt.text(), "1 2 3 4 1 2 3 4");
    QCOMPARE(figure("One head").caption().title, "Attention of head L1H0");
  }
};

REGISTER_WINDOW_TEST(NeuronsPageTest)
#include "neurons_page_test.moc"
