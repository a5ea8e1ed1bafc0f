#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <unistd.h>

#include "app/command.h"
#include "app/window.h"
#include "engine/analyses/request/command_line.h"
#include "engine/analyses/request/input_files.h"
#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "engine/units/scan/launch.h"

namespace residua::app {
namespace {

constexpr int kBadInput = 1;
constexpr int kBadUsage = 2;

std::vector<Command> all_commands() {
  std::vector<Command> commands = analysis_commands();
  for (const auto& more : {scan_commands(),
                           {labels_command(), label_with_model_command()},
                           study_commands(),
                           {rate_with_model_command(), train_command(), train_dictionary_command()},
                           saved_figure_commands(),
                           {doctor_command()}})
    commands.insert(commands.end(), more.begin(), more.end());
  return commands;
}

Parameters shared_parameters(Context& context) {
  Parameters list;
  context.inputs.list_settings(list);
  list("threads", context.threads, "Processor threads (default: all)").range(1, 1024);
  return list;
}

Syntax window_syntax(Context& context, std::string& file) {
  Syntax syntax{"",
                "Look inside transformer language models. With no command, opens the window.",
                {},
                shared_parameters(context)};
  syntax
      .parameters("file", file,
                  "A model's folder, weights file, hub id or bundled name; or a workspace, an "
                  "exported figure, a neuron index, a study or a packet")
      .argument("MODEL")
      .is_required = false;
  context.inputs.list_text(syntax.parameters);
  return syntax;
}

Syntax syntax_of(const Command& command, Context& context, std::string& output) {
  const About& about = command.about;
  Syntax syntax{about.name, about.summary, {}, shared_parameters(context)};
  Parameters& list = syntax.parameters;
  context.inputs.list_subject(list, about.reads);
  command.parameters(list);
  list("json", context.json, "Print one JSON object");
  if (about.writes == kWritesNothing) return syntax;
  const bool is_product = about.writes == kWritesFolder || about.writes == kWritesIndex;
  Parameter& named = list("output", output, "Where to write: ");
  named.shown_as(about.writes == kWritesFolder ? "FOLDER" : "FILE").is_required = is_product;
  named.help += about.writes;
  if (about.draws()) context.style.parameters(list);
  return syntax;
}

// Whatever can fail at once does so before the model is read.
void check_output(const About& about, const Syntax& syntax, const Context& context) {
  context.style.check();
  if (context.style.each_row && !context.writes(".csv"))
    throw UsageError("--each-row goes with -o FILE.csv");
  if (!context.writes() || about.writes == kWritesFolder) return;
  const std::string extension = ascii_lower(context.output.extension().string());
  const std::string formats(about.writes);
  if (about.writes != kWritesIndex &&
      (extension.empty() ||
       (", " + formats + ",").find(", " + extension.substr(1) + ",") == std::string::npos))
    throw UsageError(syntax.name + " cannot write '" + context.output.string() +
                     "': its formats are " + formats);
  require_not_input(context.output, syntax.parameters);
  require_not_input(context.output, syntax.shared);
  writable_target(context.output);
}

int run(int argc, char** argv) {
  const std::vector<Command> commands = all_commands();
  Context context;
  std::string window_file;
  std::string output;
  std::vector syntaxes{window_syntax(context, window_file)};
  syntaxes.reserve(commands.size() + 1);
  for (const Command& command : commands) syntaxes.push_back(syntax_of(command, context, output));
  const ParsedCommand parsed = parse_command({argv + 1, argv + argc}, syntaxes);
  if (!parsed.answer.empty()) return std::fputs(parsed.answer.c_str(), stdout) < 0 ? kBadInput : 0;
  DeviceRequest& device = context.inputs.device;
  device.threads = context.threads.value_or(0);
  if (parsed.chosen == 0) {
    context.inputs.open.model = window_file;
    return run_window(context.inputs, argv[0]);
  }
  if (!window_file.empty()) throw UsageError("the command comes first, then the model");

  const Command& command = commands[parsed.chosen - 1];
  const Syntax& syntax = syntaxes[parsed.chosen];
  syntax.parameters.check_required(syntax.name);
  context.output = output;
  check_output(command.about, syntax, context);
  std::optional<OutputClaim> claim;
  if (context.writes()) claim.emplace(context.output);
  if (const auto launch = Launch::current(); command.runs_in_ranks) {
    device.rank = static_cast<int>(launch.on_node.index);
    device.ranks = static_cast<int>(launch.on_node.count);
    if (device.threads == 0) device.threads = launch.threads();
  }
  context.devices = std::make_shared<Devices>(device);
  if (device.device == Device::Cuda && command.about.reads.model) context.devices->choose({});
  command.run(context);
  return 0;
}

// Otherwise the next file to be opened would take a closed descriptor's number, and with it all
// that is printed.
void fill_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) != descriptor) _exit(kBadInput);
  }
}

}  // namespace
}  // namespace residua::app

int main(int argc, char** argv) {
  residua::app::fill_standard_descriptors();
  // A limit on file sizes is then an error to report, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return residua::app::run(argc, argv);
  } catch (const residua::UsageError& error) {
    std::fprintf(stderr, "residua: %s\nSee 'residua --help', or 'residua COMMAND --help'.\n",
                 error.what());
    return residua::app::kBadUsage;
  } catch (...) {
    const residua::Error error = residua::current_error();
    std::fprintf(stderr, "residua: %s\n", error.what());
    if (!error.detail().empty()) std::fprintf(stderr, "%s\n", error.detail().c_str());
    return residua::app::kBadInput;
  }
}
