#include <QApplication>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTableView>

#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/studies.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"
#include "ui/rating/passage_board.h"
#include "ui/rating/rating_window.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class StudyPageTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;
  fs::path folder_;

  static RatingWindow& rating() {
    for (QWidget* widget : QApplication::topLevelWidgets()) {
      if (auto* window = qobject_cast<RatingWindow*>(widget); window && window->isVisible())
        return *window;
    }
    throw std::runtime_error("no rating window is open");
  }
  static void key(int key) { QTest::keyClick(rating().focusWidget(), static_cast<Qt::Key>(key)); }
  static void keys(const QString& text) {
    for (const QChar c : text)
      c == '\n' ? key(Qt::Key_Return) : QTest::keyClicks(rating().focusWidget(), c);
  }
  // All that can be read or heard in it.
  static QString rating_text() {
    QString text = rating().windowTitle();
    for (const QWidget* widget : rating().findChildren<QWidget*>()) {
      if (widget->isVisible())
        text += widget->property("text").toString() + widget->accessibleName() + widget->toolTip() +
                "\n";
    }
    return text;
  }
  Index saved(const char* name) const {
    return study::Packet(folder_ / name, study::Journal::Access::Read).answered();
  }

  void choose_file(const QString& button, const fs::path& path) {
    user_->press(button);
    const auto dialogs = user_->window.findChildren<QFileDialog*>();
    QDialog* dialog = *std::ranges::find_if(dialogs, &QWidget::isVisible);
    dialog->findChild<QLineEdit*>("fileNameEdit")->setText(path.c_str());
    dialog->accept();
    user_->settle();
  }

  void create(const char* task, bool guessing = false) {
    user_->press("Run a blinded study");
    user_->press("New study…");
    user_->type("Arm 1 label", "Gelu");
    user_->type("Arm 1 source", sandbox_.text_model().c_str());
    user_->type("Arm 2 label", "Relu");
    user_->type("Arm 2 source", relu_model(sandbox_).c_str());
    user_->press("Next");
    CHECK_CONTAINS(user_->shown_text(), "Choose the text");
    user_->type("Text to scan", sandbox_.file("words.jsonl", word_corpus(80)).c_str());
    user_->press("Next");
    user_->press(task);
    user_->type("Seed for sampling", "0");
    user_->type("Context after the peak", "6");
    user_->press("Next");
    CHECK_CONTAINS(user_->shown_text(), "at most ±12 points");
    CHECK_CONTAINS(user_->shown_text(), "a power of 75%");
    user_->type("Neurons for each arm", "2");
    user_->press("Next");
    user_->type("Raters", "Ann, Bo, Cy");
    user_->type("Attention checks", "0");
    if (!guessing) user_->press("Ask raters to guess the arm, to measure the blinding");
    user_->type("Save as", (folder_ / "a.study").c_str());
    user_->press("Create the study");
    CHECK_CONTAINS(user_->shown_text(), "Below a million");
    QCOMPARE(user_->bench.study.current()->study.plan().tokens_after, 6);
  }

  void rate_as(const QString& name) {
    user_->press("Rate as " + name);
    QVERIFY(!user_->window.isVisible());
    CHECK_CONTAINS(rating_text(), "Welcome, " + name);
  }
  void skip_practice() {
    key(Qt::Key_Tab);
    keys("\n");
  }
  void end_rating() {
    CHECK_CONTAINS(rating_text(), "All done");
    keys("\n");
    user_->settle();
  }
  void unblind() {
    for (const char* button : {"Lock…", "Lock", "Unblind…", "Unblind"}) user_->press(button);
  }

 public:
  explicit StudyPageTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() {
    user_ = std::make_unique<WindowDriver>();
    folder_ = sandbox_.folder();
  }
  void cleanup() { user_.reset(); }

  void three_raters_from_the_wizard_to_the_pdf() {
    create("Rating");
    rate_as("Ann");
    CHECK_CONTAINS(rating_text(), "80%");
    keys("\ny");
    CHECK_CONTAINS(rating_text(), "Right. Numbers explain 18");
    keys("\ny");
    CHECK_CONTAINS(rating_text(), "One token is a rule too");
    keys("\ny");
    CHECK_CONTAINS(rating_text(), "Not quite.");
    keys("\nn\n\n");
    QCOMPARE(saved("a.packets/Ann.packet"), 0);
    QCOMPARE(rating().findChild<PassageBoard*>()->passages().size(), 20U);
    for (const char* secret : {"Gelu", "Relu", "words", "ayer"})
      QVERIFY(!rating_text().contains(secret));
    keys("rany <b>noun\n");
    QCOMPARE(saved("a.packets/Ann.packet"), 1);
    QKeyEvent held(QEvent::KeyPress, Qt::Key_Y, {}, "y", true);
    QApplication::sendEvent(rating().focusWidget(), &held);
    keys("py");
    CHECK_CONTAINS(rating_text(), "Paused");
    keys("pn");
    key(Qt::Key_Left);
    CHECK_CONTAINS(rating_text(), "You said: not interpretable");
    keys("yys1");
    end_rating();
    CHECK_CONTAINS(user_->shown_text(), "Ann: 5 new answers");

    // The others get a file, and send it back.
    choose_file("Packets…", folder_);
    for (const char* packet : {"Bo.packet", "Cy.packet"}) {
      user_->bench.open({folder_ / packet});
      user_->settle();
      skip_practice();
      keys(packet[0] == 'B' ? "yyyy" : "nnnn");
      end_rating();
      choose_file("Import answers…", folder_ / packet);
    }
    CHECK_REFUSED(user_->bench.study.current()->study.key(), "still blind");
    unblind();
    const study::Report& report = *user_->bench.study.current()->report;
    QCOMPARE(report.arms[0].share.yes + report.arms[1].share.yes, 3);
    QVERIFY(report.raters[0].by.empty() && report.raters[0].skipped == 1 &&
            report.raters[0].corrections == 1);
    for (const char* view : {"Result", "Raters", "Layers", "Tables"}) {
      user_->press(view);
      QCOMPARE(user_->redraw_by_command("Study figure", sandbox_.folder()), "");
    }
    choose_file("Report as PDF…", folder_ / "report.pdf");
    QVERIFY(bytes_of(folder_ / "report.pdf").starts_with("%PDF"));

    user_->press("Items");
    user_->type("Filter", "<b>noun");
    auto& table = user_->find<QTableView>("Rated neurons");
    table.selectRow(0);
    const QString neuron = table.model()->index(0, 1).data().toString();
    user_->press("Use the rule as its label");
    user_->press("Open the neuron");
    const Place& place = user_->bench.navigator.place();
    QVERIFY(place.page == Page::Neurons && qt(place.neuron->label()) == neuron);
    QCOMPARE(user_->bench.neurons.labels().at(*place.neuron).label, "any <b>noun");
  }

  void the_spectrum_task_with_guesses() {
    create("Spectrum", true);
    rate_as("Bo");
    CHECK_CONTAINS(rating_text(), "you are asked to guess");
    skip_practice();
    keys("y");
    CHECK_CONTAINS(rating_text(), "State the rule");
    keys("cats\nn");
    key(Qt::Key_Left);
    keys(QString(15, 'y') + "n");
    CHECK_CONTAINS(rating_text(), "Which group");
    keys("2n0n0n0");
    end_rating();
    const study::Rating first = user_->bench.study.current()->study.ratings()[0];
    QVERIFY(first.rule == "cats" && first.guess == "Relu" &&
            std::ranges::count(first.fits, true) == 15);
    unblind();
    for (const char* view : {"Spectrum", "By rank"}) {
      user_->press(view);
      QCOMPARE(user_->redraw_by_command("Study figure", sandbox_.folder()), "");
    }
  }

  void the_wizard_refuses_bad_arms_and_recommends_the_peak() {
    user_->press("Run a blinded study");
    user_->press("New study…");
    user_->type("Arm 1 source", "tiny-gelu");
    user_->type("Arm 2 label", "SoLU");
    for (const auto& [model, problem] : {std::pair("tiny-attn-1l", "has no MLPs"),
                                         std::pair("tiny-gelu", "same units of the same model")}) {
      user_->type("Arm 2 source", model);
      user_->press("Next");
      CHECK_CONTAINS(user_->shown_text(), problem);
    }
    user_->press("Remove arm 2");
    user_->press("Add an arm or a seed");
    user_->type("Arm 3 source", "tiny-solu");
    user_->press("Add the same architecture, untrained");
    const std::string rows = replace_all(word_corpus(120), "\"text\"", R"("text":"So","story")");
    user_->type("Text to scan", sandbox_.file("words.jsonl", rows).c_str());
    user_->type("Text column", "story");
    user_->press("Next");
    user_->type("Seed for sampling", "0");
    user_->type("Minimum activity", "5");
    user_->press("Next");
    user_->type("Hypothesis", "SoLU is clearer.");
    user_->press("Rate 70 for each arm");
    CHECK_CONTAINS(user_->shown_text(), "a sample of 70 for each arm has a power of 8");
    user_->type("Neurons for each arm", "20");
    user_->press("Next");
    user_->type("Save as", (folder_ / "a.study").c_str());
    user_->press("Create the study");
    CHECK_CONTAINS(user_->shown_text(), "The shading gives the arm away");
    QVERIFY(!is_file(folder_ / "a.study"));
    user_->press("Shade only the peak");
    const study::Plan plan = user_->bench.study.current()->study.plan();
    QVERIFY(plan.shading == study::Shading::Peak && plan.asks_guess && plan.arms.size() == 3);
    QVERIFY(plan.treatment == "tiny-solu" && plan.attention_checks == 4);
    QCOMPARE(plan.instruction, default_instruction(plan.task, plan.shading));
    choose_file("Write web pages…", folder_);
    choose_file("Export the plan, to pre-register…", folder_ / "plan.pdf");
    QVERIFY(is_file(folder_ / "Rater_A.html") && is_file(folder_ / "plan.pdf"));
  }

  void a_trial_is_one_click_and_ends_in_a_report() {
    qputenv("RESIDUA_TRIAL_TEXT", sandbox_.file("words.jsonl", word_corpus(120)).c_str());
    user_->press("Try a study");
    user_->settle();
    skip_practice();
    keys(QString(24, 'y'));
    end_rating();
    CHECK_CONTAINS(user_->shown_text(), "One rater judged 100.0% of the neurons in SoLU");
    CHECK_CONTAINS(user_->shown_text(), "The untrained network reached");
  }

  void an_answer_that_cannot_be_saved_does_not_move_on() {
    create("Intruder");
    rate_as("Cy");
    skip_practice();
    keys("3");
    fs::remove(folder_ / "a.packets/Cy.packet");
    keys("4");
    CHECK_CONTAINS(rating_text(), "This answer is NOT saved");
    CHECK_CONTAINS(rating_text(), "Item 2 of 4");
  }

  void the_clock_counts_only_attention() {
    ActiveClock clock;
    clock.advance(1, true);
    clock.advance(1, false);
    clock.advance(3600, true);
    QCOMPARE(clock.seconds(), 3);
    clock.note_input();
    for (int second = 0; second < 1000; ++second) clock.advance(1, true);
    QCOMPARE(clock.seconds(), 3 + ActiveClock::kIdleSeconds);
  }
};

REGISTER_WINDOW_TEST(StudyPageTest)
#include "study_page_test.moc"
