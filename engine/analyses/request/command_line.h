#pragma once

#include "engine/analyses/request/parameters.h"

namespace residua {

/// What a command takes.
struct Syntax {
  std::string name;  ///< Empty for the program itself.
  std::string summary;
  Parameters parameters;
  Parameters shared;  ///< Those that every command has, which help lists apart.
};

struct ParsedCommand {
  std::size_t chosen = 0;  ///< Among the syntaxes.
  std::string answer;      ///< The help, the version or the manual, if that was asked for.
};

/// Sets the parameters that `words` give. The first syntax is the program's own, and the rest are
/// its commands. Throws `UsageError`.
ParsedCommand parse_command(std::vector<std::string> words, const std::vector<Syntax>& syntaxes);

/// The words that give `parameters` their values, for a list that starts as `defaults`.
std::vector<std::string> words_for(const Parameters& parameters, const Parameters& defaults);

/// "residua" and the words, quoted for a shell where they need it.
std::string shell_command(const std::vector<std::string>& words);
/// The reverse. Nothing is expanded or run.
std::vector<std::string> words_of(const std::string& command);

}  // namespace residua
