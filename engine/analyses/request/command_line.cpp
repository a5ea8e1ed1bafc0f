#include "engine/analyses/request/command_line.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "engine/core/provenance.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr const char* kSharedOptions = "For every command";

std::string word_for(const Json& value) {
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

// CLI11 reads "[a,b]" as a list, and has meanings of its own for a few other words. A zero byte,
// which no argument can hold, hides them from it.
std::string hidden_from_parser(const std::string& word) {
  const bool is_syntax =
      word.ends_with(']') || word.ends_with("{}") || word.ends_with("%%") || word == "++";
  return is_syntax ? word + '\0' : word;
}

std::string as_typed(std::string word) {
  if (word.ends_with('\0')) word.pop_back();
  return word;
}

std::vector<std::string> as_typed(std::vector<std::string> words) {
  for (std::string& word : words) word = as_typed(word);
  return words;
}

void add_parameter(CLI::App& app, const Parameter& each) {
  const std::string name = (each.key == "output" ? "-o," : "") + each.spelling();
  if (each.type == Parameter::Type::Flag) {
    app.add_flag_callback(name, [&each] { each.set(true); }, each.help);
    return;
  }
  const bool has_default = !each.is_list && !each.values().empty();
  const std::string help =
      each.help + (has_default ? " (default: " + word_for(each.get()) + ")" : "");
  // All is read as text, since CLI11 would take 010 for eight, and wrap -1 round.
  const auto set = [&each](const auto& words) { each.set(as_typed(words)); };
  CLI::Option* option = each.is_list
                            ? app.add_option_function<std::vector<std::string>>(name, set, help)
                                  ->allow_extra_args(each.takes_several)
                            : app.add_option_function<std::string>(name, set, help);
  std::vector<std::string> keys(each.options.size());
  std::ranges::transform(each.options, keys.begin(), &Parameter::Option::key);
  option->required(each.is_argument && each.is_required)
      ->type_name(!keys.empty()      ? "{" + join(keys, ",") + "}"
                  : each.is_argument ? ""
                                     : each.value_name);
  std::vector<CLI::Option*> rivals{option};
  for (const Parameter::Alias& alias : each.aliases) {
    option = app.add_flag_callback("--" + alias.key, [&] { each.set(alias.value); }, alias.help);
    for (CLI::Option* rival : rivals) option->excludes(rival);
    rivals.push_back(option);
  }
}

void add_parameters(CLI::App& app, const Syntax& syntax) {
  for (const Parameter& each : syntax.parameters) add_parameter(app, each);
  app.option_defaults()->group(kSharedOptions);
  for (const Parameter& each : syntax.shared) add_parameter(app, each);
  app.option_defaults()->group("Options");
}

CLI::App& add_command(CLI::App& app, const Syntax& command) {
  const std::size_t space = command.name.find(' ');
  if (space == std::string::npos) return *app.add_subcommand(command.name, command.summary);
  const std::string family = command.name.substr(0, space);
  if (app.get_subcommands([&](CLI::App* each) { return each->get_name() == family; }).empty())
    app.add_subcommand(family, "Has commands of its own: see 'residua " + family + " --help'")
        ->require_subcommand(1);
  return *app.get_subcommand(family)->add_subcommand(command.name.substr(space + 1),
                                                     command.summary);
}

std::string manual_section(const CLI::App& app, const std::string& name) {
  const auto roff = [](const std::string& text) {
    return replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
  };
  std::string text = fmt::format(".SS \"{}\"\n{}\n", roff(name), roff(app.get_description()));
  for (const CLI::Option* option : app.get_options()) {
    // Those that all commands take are listed once, under the program itself.
    const bool shared = app.get_parent() != nullptr && option->get_group() == kSharedOptions;
    if (shared || option->get_group().empty() || option == app.get_help_ptr()) continue;
    text += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(option->get_name(true, true)),
                        roff(option->get_type_name()), roff(option->get_description()));
  }
  for (const CLI::App* command : app.get_subcommands({}))
    text += manual_section(*command, name + " " + command->get_name());
  return text;
}

std::string manual(const CLI::App& app) {
  return fmt::format(R"(.TH RESIDUA 1 "" "Residua {}"
.SH NAME
residua \- look inside transformer language models
.SH SYNOPSIS
\fBresidua\fR [\fIMODEL\fR | \fIFILE\fR]
.br
\fBresidua\fR \fICOMMAND\fR \fIARGUMENTS\fR [\fIOPTIONS\fR]
.SH EXIT STATUS
0 on success, 1 for bad input, 2 for bad usage.
.SH SEE ALSO
The manual, in share/doc/residua under the installation's prefix.
.SH COMMANDS
{})",
                     version(), manual_section(app, "residua"));
}

std::string quoted_word(const std::string& word) {
  constexpr const char* kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./@,:";
  if (!word.empty() && word.find_first_not_of(kPlain) == word.npos) return word;
  if (printable(word) == word) return "'" + replace_all(word, "'", R"('\'')") + "'";
  // $'...' keeps line breaks and odd bytes on one line that survives the clipboard.
  const std::string escaped = replace_all(replace_all(word, "\\", R"(\\)"), "'", R"(\')");
  return "$'" + printable(escaped) + "'";
}

// After a backslash in $'...'. Moves `at` to the escape's last character.
char unescaped(std::string_view text, std::size_t& at) {
  if (text[at] == 'x' && at + 2 < text.size()) {
    at += 2;
    return static_cast<char>(std::strtol(std::string(text.substr(at - 1, 2)).c_str(), nullptr, 16));
  }
  return text[at] == 'n' ? '\n' : text[at] == 't' ? '\t' : text[at] == 'r' ? '\r' : text[at];
}

}  // namespace

ParsedCommand parse_command(std::vector<std::string> words, const std::vector<Syntax>& syntaxes) {
  ParsedCommand parsed;
  CLI::App app(syntaxes[0].summary, "residua");
  app.set_version_flag("--version", std::string("residua ") + version());
  app.require_subcommand(0, 1);
  app.add_flag_callback(
      "--man", [&] { throw CLI::CallForVersion(manual(app), 0); },
      "Print the manual page, as roff");
  add_parameters(app, syntaxes[0]);
  for (std::size_t i = 1; i < syntaxes.size(); ++i) {
    CLI::App& command = add_command(app, syntaxes[i]);
    // Most of a short command's time would go on describing the others.
    if (std::ranges::count(words, command.get_name()) + std::ranges::count(words, "--man") > 0)
      add_parameters(command, syntaxes[i]);
    command.callback([&parsed, i] { parsed.chosen = i; });
  }
  const bool starts_with_two_names =
      words.size() > 1 && !words[0].starts_with('-') && !words[1].starts_with('-');
  const std::string first = words.empty() ? "" : words[0];
  try {
    std::ranges::reverse(words);
    std::ranges::transform(words, words.begin(), hidden_from_parser);
    app.parse(words);
  } catch (const CLI::Success& done) {
    std::ostringstream answer;
    app.exit(done, answer);
    parsed.answer = answer.str();
  } catch (const CLI::ParseError& error) {
    throw UsageError(starts_with_two_names && app.get_subcommands().empty()
                         ? "'" + first + "' is not a command"
                         : error.what());
  }
  return parsed;
}

std::vector<std::string> words_for(const Parameters& parameters, const Parameters& defaults) {
  std::vector<std::string> arguments;
  std::vector<std::string> options;
  for (const Parameter& each : parameters) {
    const Json value = each.get();
    if (value == defaults.find(each.key)->get()) continue;
    const auto alias = std::ranges::find(each.aliases, value, &Parameter::Alias::value);
    if (each.type == Parameter::Type::Flag || alias != each.aliases.end()) {
      options.push_back("--" + (alias == each.aliases.end() ? each.key : alias->key));
      continue;
    }
    for (const Json& item : each.values()) {
      if (!each.is_argument) options.push_back(each.spelling());
      (each.is_argument ? arguments : options).push_back(word_for(item));
    }
  }
  arguments.insert(arguments.end(), options.begin(), options.end());
  return arguments;
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string command = "residua";
  for (const std::string& word : words) command += " " + quoted_word(word);
  return command;
}

std::vector<std::string> words_of(const std::string& command) {
  enum class Quotes { None, Plain, Escaping };
  std::vector<std::string> words(1);
  Quotes quotes = Quotes::None;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const bool more = at + 1 < command.size();
    if (command[at] == '\'') {
      quotes = quotes == Quotes::None ? Quotes::Plain : Quotes::None;
    } else if (command[at] == '\\' && more && quotes != Quotes::Plain) {
      words.back() += quotes == Quotes::None ? command[++at] : unescaped(command, ++at);
    } else if (quotes == Quotes::None && command.substr(at, 2) == "$'") {
      quotes = Quotes::Escaping;
      ++at;
    } else if (quotes == Quotes::None && command[at] == ' ') {
      words.emplace_back();
    } else {
      words.back() += command[at];
    }
  }
  if (quotes != Quotes::None || words[0] != "residua")
    throw Error("'" + excerpt(command) + "' is not a whole command",
                "Begin it with residua, and close every quote");
  words.erase(words.begin());
  return words;
}

}  // namespace residua
