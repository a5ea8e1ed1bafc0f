#include "app/window.h"

#include <QApplication>
#include <array>

#include "engine/core/provenance.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "ui/state/workbench.h"
#include "ui/window/main_window.h"

namespace residua::app {

int run_window(const Arguments& arguments, char* program) {
  // Qt would abort.
  if (!environment({"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})) {
    throw Error(
        "There is no display for the window (DISPLAY and WAYLAND_DISPLAY are not set)",
        "Run it from a desktop or through 'ssh -X', or use a command: see 'residua --help'");
  }

  const auto text = arguments.read_text();

  int argc = 1;
  std::array<char*, 2> argv{program, nullptr};
  const QApplication application(argc, argv.data());
  QApplication::setOrganizationName("residua");
  QApplication::setApplicationName("residua");
  QApplication::setApplicationVersion(version());

  ui::Workbench bench(arguments.device, arguments.seed);
  if (text) bench.prompt.set_text(ui::qt(escape_invalid_utf8(*text)));
  bench.prompt.set_start_token(!arguments.no_bos);
  bench.patterns.set_options({.folded = !arguments.raw_weights});
  ui::MainWindow window(bench);
  window.show();
  if (!arguments.open.model.empty()) bench.open(arguments.open);
  return QApplication::exec();
}

}  // namespace residua::app
