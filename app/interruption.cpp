#include "app/interruption.h"

#include <csignal>

namespace residua::app {
namespace {

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

Task until_interrupted(Task task) {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  const std::stop_source source;
  task.stop = source.get_token();
  task.yield = [source] {
    if (interrupted != 0) std::stop_source(source).request_stop();
  };
  return task;
}

}  // namespace residua::app
