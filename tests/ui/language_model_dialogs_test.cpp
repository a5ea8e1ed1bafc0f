#include <QPushButton>
#include <QSettings>

#include "tests/support/checks.h"
#include "tests/support/mock_chat.h"
#include "tests/support/scans.h"
#include "tests/support/studies.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"
#include "ui/pages/language_model/dialogs.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class LanguageModelDialogsTest : public QObject {
  Q_OBJECT

  using Asked = MockChat::Asked;
  static constexpr const char* kKey = "sk-test-0123456789";
  Sandbox& sandbox_;
  fs::path index_ = scanned(sandbox_, open_model({sandbox_.text_model()}),
                            {.corpus = {{sandbox_.file("words.jsonl", word_corpus(80))}}});

 public:
  explicit LanguageModelDialogsTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void answers_are_imported_after_a_failure_a_stop_and_the_end() {
    const fs::path path = sandbox_.folder() / "a.study";
    study::Plan plan;
    plan.arms = {{"a", index_}, {"b", index_}};
    plan.raters = {"Ann", "Model"};
    plan.neurons = 2;
    plan.asks_guess = false;
    study::Study::create(path, plan);
    const MockChat mock([](const Asked& asked) {
      if (asked.number == 1) return MockChat::fails(404, "Gone");
      if (asked.number == 3) return MockChat::Reply{.hangs = true};
      return MockChat::says({{"rule", "kings"}, {"interpretable", true}});
    });
    WindowDriver user;
    user.bench.study.open(path);
    user.settle();
    const auto progress = [&] { return user.bench.study.current()->study.progress()[1]; };
    ask_to_rate_with_model(user.bench, &user.window, 1);
    user.press("Start");
    CHECK_CONTAINS(user.shown_text(), "No server is named");
    user.type("Server", mock.url().c_str());
    user.type("Key", kKey);
    user.press("Start");
    CHECK_CONTAINS(user.shown_text(), "HTTP 404: Gone");
    QCOMPARE(progress().answered, 1);

    user.find<QPushButton>("Start").click();
    QVERIFY(QTest::qWaitFor([&] { return mock.asked().size() == 4; }, 60'000));
    user.press("Stop");
    QCOMPARE(progress().answered, 2);

    user.press("Start");
    CHECK_CONTAINS(user.shown_text(), "Left: 0 items");
    QVERIFY(progress().answered == progress().assigned && progress().by == "mock-1b");
    CHECK_CONTAINS(mock.asked().back().head.c_str(), kKey);
    QSettings().sync();
    const fs::path everything = sandbox_.folder().parent_path();
    QCOMPARE(files_holding(mock.url(), everything), QSettings().fileName().toStdString());
    QCOMPARE(files_holding(kKey, everything), "");
  }

  void new_labels_appear_on_the_page() {
    const MockChat mock([](const Asked& asked) {
      return MockChat::says(
          {{"label", "<b>nines</b>"}, {"fires", std::vector<bool>(asked.snippets().size())}});
    });
    WindowDriver user;
    user.bench.neurons.open(scanned(sandbox_, open_model({sandbox_.planted_neurons()}),
                                    {.corpus = {{sandbox_.file("ids.jsonl", id_corpus(150))}}}));
    user.settle();
    user.choose_from("Index", "Label with a language model");
    user.type("Server", mock.url().c_str());
    user.type("Units to label", "0.2, 0.9");
    user.press("Start");
    QVERIFY(mock.requests() == 0 && user.shown_text().contains("0.9"));
    user.type("Units to label", "0.2");
    user.press("Start");
    CHECK_CONTAINS(user.shown_text(), "labelled 1 unit. The mean detection score is 0.50");
    const Label& label = label_in(user.bench.neurons.labels(), {kNeuronSpace, 0, 2});
    QVERIFY(label.label == "<b>nines</b>" && label.by_model);
  }
};

REGISTER_WINDOW_TEST(LanguageModelDialogsTest)
#include "language_model_dialogs_test.moc"
