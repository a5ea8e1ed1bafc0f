#include <csignal>
#include <cstdio>

#include "app/context.h"
#include "app/window.h"
#include "engine/core/strings.h"
#include "engine/units/scan/launch.h"

namespace {

constexpr int kBadInput = 1;
constexpr int kBadUsage = 2;

int run(int argc, char** argv) {
  using namespace residua::app;
  const std::vector<Command> commands = all_commands();
  auto arguments = parse_arguments(argc, argv, commands);
  if (!arguments) return 0;
  if (arguments->command == nullptr) return run_window(*arguments, argv[0]);
  if (const auto launch = residua::Launch::current(); arguments->command->runs_in_ranks) {
    launch.claim_gpu();
    if (arguments->device.threads == 0) arguments->device.threads = launch.threads();
  }
  Context context(*arguments);
  arguments->command->run(context);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  // A limit on file sizes is then an error to report, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run(argc, argv);
  } catch (const residua::app::UsageError& error) {
    std::fprintf(stderr, "residua: %s\nSee 'residua --help', or 'residua COMMAND --help'.\n",
                 residua::printable(error.what()).c_str());
    return kBadUsage;
  } catch (...) {
    const residua::Error error = residua::current_error();
    std::fprintf(stderr, "residua: %s\n", error.what());
    if (!error.detail().empty()) std::fprintf(stderr, "%s\n", error.detail().c_str());
    return kBadInput;
  }
}
