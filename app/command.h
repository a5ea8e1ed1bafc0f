#pragma once

#include <memory>

#include "app/context.h"

namespace residua::app {

/// What the program can be asked to do: an analysis, or a workflow such as a scan.
struct Command {
  About about;
  std::function<void(Parameters&)> parameters;  ///< Lists its own.
  std::function<void(Context&)> run;
  bool runs_in_ranks = false;  ///< Under mpirun or srun, each process takes its share of the node.
};

/// A workflow is a struct with `about`, `parameters` and `run`, as an analysis is, but it is run
/// for what it writes.
template <class Workflow>
Command workflow() {
  const auto own = std::make_shared<Workflow>();
  return {Workflow::about, [own](Parameters& list) { own->parameters(list); },
          [own](Context& context) { own->run(context); }};
}

std::vector<Command> analysis_commands();
std::vector<Command> scan_commands();
std::vector<Command> study_commands();
std::vector<Command> saved_figure_commands();
Command labels_command();
Command label_with_model_command();
Command rate_with_model_command();
Command train_command();
Command train_dictionary_command();
Command doctor_command();

}  // namespace residua::app
