#include "app/command.h"

namespace residua::app {

std::vector<Command> all_commands() {
  std::vector commands{info_command(),       tokenize_command(), run_command(),
                       attention_command(),  heads_command(),    eigen_command(),
                       composition_command()};
  for (const auto& more : {circuit_commands(),
                           residual_stream_commands(),
                           path_commands(),
                           {terms_command(), patch_command()},
                           scan_commands(),
                           neuron_index_commands(),
                           neuron_model_commands(),
                           study_commands(),
                           train_commands(),
                           saved_figure_commands(),
                           {eval_command(), corpus_command(), doctor_command()}}) {
    commands.insert(commands.end(), more.begin(), more.end());
  }
  return commands;
}

}  // namespace residua::app
