#include "tests/support/command_runner.h"

#include <QProcess>
#include <cstdarg>

#include <nlohmann/json.hpp>
#include <sched.h>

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

#ifdef __SANITIZE_THREAD__
// QProcess shares its memory with the child until that has started its program. ThreadSanitizer
// would then take the parent for the child and stop following it, so here the child gets a copy.
extern "C" int __interceptor_clone(int (*)(void*), void*, int, void*, int*, void*, int*);

extern "C" int clone(int (*child)(void*), void* stack, int flags, void* argument, ...) noexcept {
  std::va_list rest;
  va_start(rest, argument);
  int* const descriptor = va_arg(rest, int*);
  va_end(rest);
  return __interceptor_clone(child, stack, flags & ~CLONE_VM, argument, descriptor, {}, {});
}
#endif
