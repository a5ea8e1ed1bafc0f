#include "tests/support/command_runner.h"

#include <QProcess>

#include <nlohmann/json.hpp>

#include "tests/support/fixtures.h"

namespace residua::test {

Json Outcome::json() const { return Json::parse(out.toStdString()); }

Outcome residua_with(const QStringList& arguments, const Variables& variables) {
  QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
    environment.remove(name);
  environment.insert("LC_ALL", "de_DE.UTF-8");
  for (const auto& [name, value] : variables) environment.insert(name, value);
  QProcess process;
  process.setProcessEnvironment(environment);
  process.start(program(), arguments);
  process.waitForFinished(120'000);
  return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
          process.readAllStandardOutput(), process.readAllStandardError()};
}

}  // namespace residua::test
