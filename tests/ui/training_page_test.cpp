#include <QApplication>
#include <QComboBox>
#include <QPushButton>
#include <QSlider>

#include "engine/train/log.h"
#include "tests/support/checks.h"
#include "tests/support/studies.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"
#include "ui/window/start_bar.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class TrainingPageTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;

 public:
  explicit TrainingPageTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() { user_ = std::make_unique<WindowDriver>(); }
  void cleanup() { user_.reset(); }

  void start_pause_resume_and_open_a_checkpoint() {
    const fs::path folder = sandbox_.folder();
    user_->press("Train a model");
    CHECK_CONTAINS(user_->shown_text(), "the run that made the bundled model");
    QCOMPARE(user_->redraw_by_command("Head scores", sandbox_.folder()), "");
    user_->type("Training text", sandbox_.file("words.jsonl", word_corpus(400)).c_str());
    user_->type("Run folder", folder.c_str());
    user_->type("Steps", "8");
    auto& button = user_->find<QPushButton>("Start");
    button.click();
    QVERIFY(QTest::qWaitFor([&] { return user_->shown_text().contains(", after "); }, 60'000));
    // Another run's curves would take the place of this one, and stop it.
    QVERIFY(user_->bench.views.show(Request::from_words({"curves", "tiny-gelu"})));
    CHECK_CONTAINS(user_->shown_text(), "Another run is being trained");
    user_->press("Pause");
    CHECK_CONTAINS(user_->shown_text(), "Paused after step");
    user_->press("Resume");
    CHECK_CONTAINS(user_->shown_text(), "Finished at step 8");
    QCOMPARE(train::read_log(folder).size(), 9U);
    QCOMPARE(user_->redraw_by_command("Loss", sandbox_.folder()), "");

    user_->type("Steps", "9");
    user_->press("Extend");
    CHECK_CONTAINS(user_->shown_text(), "Finished at step 9");
    user_->press("Score its checkpoints");
    auto& slider = user_->find<QSlider>("Checkpoint");
    QCOMPARE(slider.maximum(), 9);
    QTest::keyClick(&slider, Qt::Key_Left);
    QCOMPARE(user_->redraw_by_command("Scores by checkpoint", sandbox_.folder()), "");
    user_->press("Open this checkpoint");
    QVERIFY(user_->bench.models.current()->source.model.ends_with("step-000008"));
    QVERIFY(user_->bench.navigator.place().page == Page::Attention);
  }

  void models_are_evaluated_side_by_side() {
    user_->press("Train a model");
    user_->press("Evaluate");
    user_->type(
        "Tasks",
        sandbox_.file("words.jsonl", R"({"context": "one of", "continuation": "the"})").c_str());
    user_->type("Models", "tiny-gelu; tiny-0l");
    user_->press("Start evaluating");
    QCOMPARE(user_->redraw_by_command("Accuracy", sandbox_.folder()), "");
    user_->press("By model size");
    QCOMPARE(user_->view("Accuracy").figure()->caption().title, "Accuracy by model size");
  }

  void the_first_models_circuit_is_one_click_away() {
    user_->open(kFirstModel);
    user_->press("Show its induction circuit");
    const Place& place = user_->bench.navigator.place();
    const HeadScores& scores = *user_->bench.head_scores.scores();
    QVERIFY(place.page == Page::Composition && place.head->layer == 1 && place.partner->layer == 0);
    QVERIFY(scores.of(HeadScore::Induction, *place.head) > 0.5F &&
            scores.of(HeadScore::PreviousToken, *place.partner) > 0.5F);
  }
};

REGISTER_WINDOW_TEST(TrainingPageTest)
#include "training_page_test.moc"
