// window_bench MODEL TOKENS: uses the real window, and prints as JSON the longest that the GUI
// thread was held in each step, and the peak memory. With no TOKENS, exits at the first patterns.
// window_bench --frames MODEL TOKENS: prints how long a frame takes while panning and hovering.
// window_bench --index INDEX: prints the most milliseconds that a neuron takes to open.

#include <QApplication>
#include <QElapsedTimer>
#include <QPlainTextEdit>
#include <QTemporaryDir>
#include <QTest>

#include <fmt/format.h>
#include <sys/resource.h>

#include "tests/support/window_driver.h"

using namespace residua;

namespace {

// Times each event, from the outermost call in, painting included.
class TimedApplication : public QApplication {
 public:
  using QApplication::QApplication;

  bool notify(QObject* receiver, QEvent* event) override {
    if (QThread::currentThread() != thread() || inside_)
      return QApplication::notify(receiver, event);
    QElapsedTimer timer;
    timer.start();
    inside_ = true;
    const bool handled = QApplication::notify(receiver, event);
    inside_ = false;
    longest_ms = std::max(longest_ms, static_cast<double>(timer.nsecsElapsed()) / 1e6);
    return handled;
  }

  double longest_ms = 0;

 private:
  bool inside_ = false;
};

QString text_of(const Vocabulary& vocabulary, Index tokens) {
  QString text;
  for (int i = 0;
       text.isEmpty() || std::ssize(vocabulary.encode({text.toStdString()}).ids) < tokens; ++i) {
    text += vocabulary.tokenizer
                ? QStringList{" the", " old", " map", " was", " lost", " and", " found"}[i * i % 7]
                : QString("%1 ").arg(i);
  }
  return text;
}

void use_window(TimedApplication& application, test::WindowDriver& user, const std::string& model,
                Index tokens) {
  const auto step = [&](const char* name, const std::function<void()>& action) {
    application.longest_ms = 0;
    action();
    user.settle();
    QTest::qWait(100);
    fmt::print("\"{}\": {:.1f}, ", name, application.longest_ms);
  };
  fmt::print("{{");
  step("open", [&] { user.bench.models.open({model}); });
  const QString text = text_of(user.bench.models.current()->model->vocabulary, tokens);
  auto& editor = user.find<QPlainTextEdit>("Prompt");
  step("paste", [&] {
    QMetaObject::invokeMethod(&editor, [&] { editor.setPlainText(text); }, Qt::QueuedConnection);
    QApplication::processEvents();
  });
  step("overlay heads", [&] {
    for (const Index layer : {0, 1, 2})
      user.click("All heads", {HeadId{layer, 1}}, Qt::ControlModifier);
  });
  step("hover text", [&] {
    for (Index query = 0; query < 10; ++query) {
      user.hover("Text", {.query = query});
      QTest::qWait(10);
    }
  });
  step("weight by value", [&] { user.press("Value-weighted"); });
  step("enlarge a head", [&] { user.click("All heads", {HeadId{3, 1}}); });
  step("zoom", [&] { QTest::keyClick(&user.view("One head"), Qt::Key_Plus); });
  step("predictions", [&] { user.press("Predictions"); });
  step("heads page", [&] { user.press("Head scores page"); });
  step("type", [&] {
    user.press("Attention page");
    user.press("All heads");
    editor.moveCursor(QTextCursor::End);
    QTest::keyClick(&editor, Qt::Key_Backspace);
  });

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  step("eigenvalues page", [&] {
    user.press("Eigenvalues page");
    user.press("All heads");
  });
  step("composition page", [&] {
    user.press("Composition page");
    user.press("All pairs");
  });
  step("circuits page", [&] { user.press("QK and OV page"); });

  step("switch theme", [&] { user.shortcut("Ctrl+D"); });

  // From a click to the new figures, painted.
  const auto slowest_click = [&](const char* name, const char* figure,
                                 const std::function<ui::Target(Index)>& target) {
    double slowest = 0;
    for (Index i = 1; i <= 7; ++i) {
      QElapsedTimer timer;
      timer.start();
      user.click(figure, target(i));
      slowest = std::max(slowest, static_cast<double>(timer.nsecsElapsed()) / 1e6);
    }
    fmt::print("\"click to {}\": {:.1f}, ", name, slowest);
  };
  slowest_click("table", "Tokens of the prompt", [](Index i) { return ui::Target{.query = i}; });
  const Architecture& a = user.bench.models.current()->architecture();
  user.click("Model map", {HeadId{a.n_layers - 1, 0}});
  step("paths page", [&] { user.press("Attribution page"); });
  slowest_click("logit", "Shaded prompt", [](Index i) { return ui::Target{.query = i}; });
  user.press("Attention page");
  user.press("One head");
  user.view("One head").reset_zoom();
  slowest_click("score", "One head", [&](Index i) {
    return ui::Target{.query = tokens - 1 - i, .key = i * tokens / 20};
  });
  fmt::print("\"peak_bytes\": {}}}\n", usage.ru_maxrss * 1024);
}

// Drags the zoomed figure, moves over it, and zooms it in and out, painting after each step. In an
// interactive chart, dragging draws the rubber band.
void print_frame_times(test::WindowDriver& user, const char* figure) {
  ui::FigureCanvas& view = user.view(figure);
  QTest::keyClick(&view, Qt::Key_Plus);
  const QPoint centre = view.visibleRegion().boundingRect().center();
  for (const std::string_view doing : {"dragging", "hovering", "zooming"}) {
    const bool drags = doing == "dragging";
    if (drags) QTest::mousePress(&view, Qt::LeftButton, {}, centre);
    std::vector<double> frames(100);
    for (int i = 0; i < std::ssize(frames); ++i) {
      const QPoint at = centre + QPoint(std::abs(i % 20 - 10) - 5, i % 3) * 18;
      QElapsedTimer timer;
      timer.start();
      QMouseEvent move(QEvent::MouseMove, at, view.mapToGlobal(at), Qt::NoButton,
                       drags ? Qt::LeftButton : Qt::NoButton, {});
      QKeyEvent key(QEvent::KeyPress, i % 2 == 0 ? Qt::Key_Plus : Qt::Key_Minus, {});
      QApplication::sendEvent(&view, doing == "zooming" ? static_cast<QEvent*>(&key) : &move);
      QApplication::processEvents();
      frames[i] = static_cast<double>(timer.nsecsElapsed()) / 1e6;
    }
    if (drags) QTest::mouseRelease(&view, Qt::LeftButton, {}, centre);
    if (view.chart() != nullptr) view.reset_zoom();
    std::ranges::sort(frames);
    fmt::print("{}, {}: {:.1f} ms a frame, and {:.1f} at the 95th percentile\n", figure, doing,
               frames[50], frames[94]);
  }
}

void time_frames(test::WindowDriver& user, const std::string& model, Index tokens) {
  user.window.resize(1440, 900);
  user.bench.models.open({model});
  const auto wait = [&] {
    while (!user.bench.jobs.running().empty() || user.bench.prompt.is_pausing()) QTest::qWait(100);
  };
  wait();
  user.bench.prompt.set_text(text_of(user.bench.models.current()->model->vocabulary, tokens));
  wait();
  print_frame_times(user, "All heads");
  user.press("One head");
  print_frame_times(user, "One head");
  // A large model's weights take minutes to analyse.
  if (user.bench.models.current()->architecture().d_model > 1024) return;
  user.press("Eigenvalues page");
  wait();
  print_frame_times(user, "Eigenvalues");
  user.press("Induction");
  wait();
  print_frame_times(user, "Matching against copying");
  user.press("Composition page");
  print_frame_times(user, "Wiring");
  print_frame_times(user, "Partners");
  user.press("All pairs");
  print_frame_times(user, "Composition");
  user.press("Training page");
  print_frame_times(user, "Head scores");
}

double slowest_neuron(test::WindowDriver& user, const char* index) {
  user.bench.open({index});
  user.settle();
  const IndexInfo& info = user.bench.neurons.index()->info();
  double slowest = 0;
  for (Index i = 1; i <= 20; ++i) {
    QElapsedTimer timer;
    timer.start();
    user.bench.navigator.pick(
        {.neuron = Unit{kNeuronSpace, info.layers[i % std::ssize(info.layers)],
                        i * 131 % info.space(kNeuronSpace).size}},
        ui::Gesture::Click);
    user.settle();
    slowest = std::max(slowest, static_cast<double>(timer.nsecsElapsed()) / 1e6);
  }
  return slowest;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw Error("Usage: window_bench MODEL [TOKENS]", "");
  const QTemporaryDir settings;
  qputenv("XDG_CONFIG_HOME", settings.path().toUtf8());
  if (qEnvironmentVariableIsEmpty("DISPLAY")) qputenv("QT_QPA_PLATFORM", "offscreen");
  TimedApplication application(argc, argv);
  test::WindowDriver user(argc == 2 ? argv[1] : "");
  if (argc > 2 && argv[1] == std::string("--index")) {
    fmt::print("{:.1f}\n", slowest_neuron(user, argv[2]));
    return 0;
  }
  if (argc > 3 && argv[1] == std::string("--frames")) {
    time_frames(user, argv[2], std::stoll(argv[3]));
    return 0;
  }
  if (argc > 2) {
    user.window.resize(1440, 900);
    QTest::qWait(200);
    use_window(application, user, argv[1], std::stoll(argv[2]));
    return 0;
  }
  const bool drawn =
      QTest::qWaitFor([&] { return user.bench.patterns.thumbnails().value() != nullptr; }, 60'000);
  user.window.repaint();
  std::_Exit(drawn ? 0 : 1);
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
