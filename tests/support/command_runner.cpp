#include "tests/support/command_runner.h"

#include <QProcess>
#include <cstdarg>

#include <nlohmann/json.hpp>
#include <sched.h>

#include "tests/support/fixtures.h"

namespace residua::test {

Json Outcome::json() const { return Json::parse(out.toStdString()); }

Variables without_file_locks() {
  return {{"LD_PRELOAD", NO_LOCKS_LIBRARY}, {"ASAN_OPTIONS", "verify_asan_link_order=0"}};
}

std::vector<Outcome> residua_together(const std::vector<QStringList>& commands,
                                      const Variables& variables) {
  QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
    environment.remove(name);
  environment.insert("LC_ALL", "de_DE.UTF-8");
  for (const auto& [name, value] : variables) environment.insert(name, value);
  std::vector<QProcess> processes(commands.size());
  for (std::size_t i = 0; i < commands.size(); ++i) {
    processes[i].setProcessEnvironment(environment);
    processes[i].start(program(), commands[i]);
  }
  std::vector<Outcome> outcomes;
  for (QProcess& process : processes) {
    const bool has_exited =
        process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
    outcomes.push_back({has_exited ? process.exitCode() : -1, process.readAllStandardOutput(),
                        process.readAllStandardError()});
  }
  return outcomes;
}

Outcome residua_with(const QStringList& arguments, const Variables& variables) {
  return residua_together({arguments}, variables).front();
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
