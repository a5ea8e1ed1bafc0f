#include <QComboBox>
#include <QSettings>

#include <nlohmann/json.hpp>

#include "tests/support/checks.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"
#include "ui/state/recent_models.h"
#include "ui/window/tour_bar.h"
#include "ui/window/tour_steps.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class TourTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;

  // All that the tour must leave as it was.
  QString state() const {
    const Workbench& bench = user_->bench;
    SavedView view = bench.views.capture();
    view.colors.clear();
    QStringList parts{qt(to_text(to_json(view))), user_->shown_text(),
                      QSettings().allKeys().filter("indexes").join(' ')};
    for (const ModelPtr& open : bench.models.all()) parts << "open " + short_name(open->source);
    for (const OpenRequest& source : recent_models()) parts << "recent " + short_name(source);
    parts << QString("%1 %2 %3")
                 .arg(bench.prompt.is_default())
                 .arg(bench.task.is_automatic())
                 .arg(bench.navigator.history().places.size());
    return (parts + user_->shown_commands()).join('\n');
  }

  void check_state(const QString& before) const {
    QCOMPARE(state().split('\n'), before.split('\n'));
  }

  void start() {
    user_->window.findChild<TourBar*>()->start();
    user_->settle();
  }

 public:
  explicit TourTest(Sandbox& sandbox) : sandbox_(sandbox) {
    QApplication::setOrganizationName("residua");
  }

 private slots:
  void init() {
    QSettings().clear();
    qputenv("XDG_DATA_HOME", sandbox_.folder().c_str());
    user_ = std::make_unique<WindowDriver>();
  }

  void cleanup() { user_.reset(); }

  void each_step_shows_a_live_figure_and_the_end_puts_everything_back() {
    user_->open(sandbox_.text_model());
    user_->type("Prompt", "the cat sat");
    user_->bench.prompt.toggle(
        Intervention::parse("zero:L0H1", user_->bench.models.current()->architecture()));
    user_->press("Eigenvalues page");
    user_->find<QComboBox>("Embedding").setCurrentIndex(2);
    user_->press("QK and OV page");
    const QString before = state();
    start();
    for (std::size_t step = 1; step < kTourSteps.size(); ++step) {
      CHECK_CONTAINS(user_->shown_text(), QString("%1 of %2").arg(step).arg(kTourSteps.size()));
      QVERIFY2(user_->largest_figure(), qPrintable(user_->shown_text()));
      CHECK_CONTAINS(qt(user_->largest_figure()->caption().provenance.model), "tiny-");
      QCOMPARE(user_->window.size(), QSize(1280, 720));
      if (kTourSteps.at(step - 1).offer == TourStep::Offer::Export) {
        user_->press("Export this figure…");
        auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
        QVERIFY(dialog != nullptr);
        dialog->reject();
      }
      user_->press("Next");
    }
    user_->press("Finish");
    check_state(before);
  }

  void closing_it_early_returns_to_the_welcome_page_or_the_first_model() {
    for (const bool has_model : {false, true}) {
      if (has_model) user_->open("tiny-attn-2l");
      const QString before = state();
      user_->press("Take the tour");
      user_->press("Next");
      user_->press("End the tour");
      check_state(before);
    }
  }

  void the_induction_circuit_explains_itself() {
    user_->open("tiny-attn-2l");
    user_->press("Show its induction circuit");
    CHECK_CONTAINS(user_->shown_text(),
                   "L0H0 copies each token into the next position. L1H3 reads");
  }
};

REGISTER_WINDOW_TEST(TourTest)
#include "tour_test.moc"
