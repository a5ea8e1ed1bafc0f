#include <QGuiApplication>
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"
#include "ui/charts/theme.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString&) {});
  // It must outlast everything else, so it is never deleted.
  [[maybe_unused]] static const auto* const application = new QGuiApplication(*argc, *argv);
  residua::ui::install_fonts();
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const reader = std::getenv("RESIDUA_FUZZ_READER");
  residua::test::exercise(reader != nullptr ? reader : "weights",
                          {reinterpret_cast<const char*>(data), size});
  return 0;
}
