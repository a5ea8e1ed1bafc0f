#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "engine/core/types.h"

namespace residua::app {

class Context;

/// A mistake in the command line itself: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One of a command's own options, as data: only one file has to compile the parser.
struct Option {
  const char* name;  ///< With no dash, it is a required argument.
  const char* value_name;
  const char* help;
  std::variant<bool*, std::optional<Index>*, std::string*, std::vector<std::string>*> value;
  std::vector<std::string> choices;  ///< For text; empty if any will do.
  Index least = 0;                   ///< For numbers.
  Index most = 1'000'000;
  bool takes_several = false;  ///< A list's values may follow one flag, as well as one each.
};

/// Among a command's outputs: a file of any name.
constexpr const char* kAnyOutput = "any name";

constexpr const char* kFolderOutput = "a folder";

struct Command {
  const char* name;  ///< Two words for one of a family, as in "study new".
  const char* summary;
  bool takes_model = true;
  bool reads_text = false;
  std::vector<std::string> outputs;  ///< The extensions that `-o` may have.
  std::vector<Option> options;
  std::function<void(Context&)> run;
  bool intervenes = false;  ///< It takes --intervene and --reference.
  bool text_is_optional = false;
  bool runs_in_ranks = false;   ///< Under mpirun or srun, each process takes its share of the node.
  bool styles_figures = false;  ///< It takes --size and the like, though its output is a folder.
};

/// Each has fresh options of its own.
std::vector<Command> all_commands();

Command info_command();
Command tokenize_command();
Command run_command();
Command attention_command();
Command heads_command();
Command eigen_command();
Command composition_command();
std::vector<Command> circuit_commands();
std::vector<Command> residual_stream_commands();
std::vector<Command> path_commands();
Command terms_command();
Command patch_command();
std::vector<Command> scan_commands();
std::vector<Command> neuron_index_commands();
std::vector<Command> neuron_model_commands();
std::vector<Command> study_commands();
std::vector<Command> train_commands();
std::vector<Command> saved_figure_commands();
Command eval_command();
Command corpus_command();
Command doctor_command();

}  // namespace residua::app
