#include "app/arguments.h"

#include <algorithm>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "engine/core/files.h"
#include "engine/core/provenance.h"
#include "engine/core/strings.h"
#include "engine/text/tokenizer.h"

namespace residua::app {
namespace {

constexpr const char* kSharedOptions = "For every command";

// CLI11 by itself would read 010 as eight, and wrap -1 round.
template <class Store>
CLI::Option* add_number(CLI::App& app, const std::string& name, const std::string& help,
                        Index least, Index most, Store store) {
  const auto read = [=](const std::string& text) {
    const auto value = parse_index(text);
    if (!value || *value < least || *value > most) {
      throw CLI::ValidationError(name, "'" + text + "' is not a whole number from " +
                                           grouped(least) + " to " + grouped(most));
    }
    store(*value);
  };
  return app.add_option_function<std::string>(name, read, help)->type_name("N");
}

CLI::Option* add_text(CLI::App& app, const char* name, const char* help,
                      std::optional<std::string>& value) {
  return app.add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, help);
}

void add_model_options(CLI::App& app, Arguments& to) {
  app.option_defaults()->group(kSharedOptions);
  app.add_option("--config", to.open.config,
                 "A config.json to use, or JSON settings to lay over the model's")
      ->type_name("FILE|JSON");
  app.add_option("--tokenizer", to.open.tokenizer, "A tokenizer.json, a folder or a hub id")
      ->type_name("SOURCE");
  const auto set_device = [&to](const std::string& name) {
    to.device.device = name == "cpu" ? Device::Cpu : name == "cuda" ? Device::Cuda : Device::Auto;
  };
  app.add_option_function<std::string>("--device", set_device, "Where to compute")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}))
      ->type_name("");
  const auto set_precision = [&to](const std::string& name) {
    to.device.precision =
        *std::ranges::find(kPrecisions, name, [](Precision each) { return key_of(each); });
  };
  app.add_option_function<std::string>("--precision", set_precision,
                                       "Of products, where the device has it (default: float32)")
      ->check(CLI::IsMember({"float32", "tf32", "bf16"}))
      ->type_name("");
  add_number(app, "--threads", "Processor threads (default: all)", 1, 1024,
             [&to](Index n) { to.device.threads = static_cast<int>(n); });
  add_number(app, "--seed", "For whatever is random (default: 0)", 0,
             std::numeric_limits<Index>::max(), [&to](Index n) {
               to.seed = n;
               to.has_seed = true;
             });
  app.add_flag("--raw-weights", to.raw_weights, "Read the weights as loaded, not folded");
  app.add_flag("--no-bos", to.no_bos, "Do not prepend the start token");
  app.option_defaults()->group("Options");
}

void add_text_options(CLI::App& app, Arguments& to) {
  CLI::Option* text = add_text(app, "--text", "The text", to.text);
  CLI::Option* file =
      add_text(app, "--text-file", "A file of text, taken byte for byte; - for standard input",
               to.text_file);
  file->type_name("FILE")->excludes(text);
}

void add_figure_options(CLI::App& app, FigureOptions& to) {
  const auto add_real = [&](const char* name, const char* help, double least, double most,
                            std::optional<double>& value) {
    const auto read = [=, &value](const std::string& text) {
      value = QByteArray::fromStdString(text).toDouble();
      if (!(value >= least && value <= most))
        throw CLI::ValidationError(
            name, fmt::format("'{}' is not a number from {:g} to {:g}", text, least, most));
    };
    app.add_option_function<std::string>(name, read, help)->type_name("X");
  };
  std::vector<std::string> presets(ui::kPresets.size());
  std::ranges::transform(ui::kPresets, presets.begin(), &ui::Preset::key);
  app.add_option("--preset", to.preset, "A width and a font size for a paper or a talk")
      ->check(CLI::IsMember(presets))
      ->type_name("");
  app.add_option("--size", to.size, "The figure's size, such as 6x4 (inches), 85x60mm or 85mm")
      ->type_name("WxH");
  add_number(app, "--dpi", "A PNG's resolution (default: 300)", ui::kMinDpi, ui::kMaxDpi,
             [&to](Index n) { to.dpi = static_cast<int>(n); });
  add_real("--font-size", "In points, of the axes' titles (default: 8.25)", ui::kMinPoints,
           ui::kMaxPoints, to.font_points);
  add_text(app, "--title", "In place of the figure's own; empty for none", to.title);
  app.add_option("--palette", to.palette, "The colour scale")
      ->check(CLI::IsMember(keys_of<ui::Palette>()))
      ->type_name("");
  add_real("--color-range", "Where the colour bar ends", ui::kMinColorLimit, ui::kMaxColorLimit,
           to.color_range);
  app.add_flag("--strip", to.strip, "Embed no provenance, command or data");
}

void add_output_options(CLI::App& app, const Command& command, Arguments& to) {
  app.add_flag("--json", to.json, "Print one JSON object");
  const bool folder = std::ranges::count(command.outputs, kFolderOutput) > 0;
  if (command.outputs.empty()) return;
  app.add_option("-o,--output", to.output,
                 folder ? "Where to write" : "Write a file: " + join(command.outputs, ", "))
      ->type_name(folder ? "FOLDER" : "FILE");
  if (command.styles_figures || std::ranges::count(command.outputs, "png") > 0)
    add_figure_options(app, to.figure);
}

void add_own_option(CLI::App& app, const Option& option) {
  CLI::Option* added = nullptr;
  if (bool* const* flag = std::get_if<bool*>(&option.value)) {
    app.add_flag(option.name, **flag, option.help);
    return;
  }
  if (const auto* number = std::get_if<std::optional<Index>*>(&option.value)) {
    added = add_number(app, option.name, option.help, option.least, option.most,
                       [to = *number](Index n) { *to = n; });
  } else if (std::string* const* text = std::get_if<std::string*>(&option.value)) {
    added = app.add_option(option.name, **text, option.help);
  } else {
    added =
        app.add_option(option.name, *std::get<std::vector<std::string>*>(option.value), option.help)
            ->allow_extra_args(option.name[0] != '-' || option.takes_several);
  }
  added->type_name(option.value_name)->required(option.name[0] != '-');
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

CLI::App& add_command(CLI::App& app, const Command& command) {
  const std::string name = command.name;
  const std::size_t space = name.find(' ');
  if (space == name.npos) return *app.add_subcommand(name, command.summary);
  const std::string family = name.substr(0, space);
  if (app.get_subcommands([&](CLI::App* each) { return each->get_name() == family; }).empty())
    app.add_subcommand(family, "Has commands of its own: see 'residua " + family + " --help'")
        ->require_subcommand(1);
  return *app.get_subcommand(family)->add_subcommand(name.substr(space + 1), command.summary);
}

void print_manual_section(const CLI::App& app, const std::string& name) {
  const auto roff = [](const std::string& text) {
    return replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
  };
  fmt::print(".SS \"{}\"\n{}\n", roff(name), roff(app.get_description()));
  for (const CLI::Option* option : app.get_options()) {
    // Those that all commands take are listed once, under the program itself.
    const bool shared = app.get_parent() != nullptr && option->get_group() == kSharedOptions;
    if (shared || option->get_group().empty() || option == app.get_help_ptr()) continue;
    fmt::print(".TP\n\\fB{}\\fR {}\n{}\n", roff(option->get_name(true, true)),
               roff(replace_all(option->get_type_name(), ":{", "{")),
               roff(option->get_description()));
  }
  for (const CLI::App* command : app.get_subcommands({}))
    print_manual_section(*command, name + " " + command->get_name());
}

void print_manual(const CLI::App& app) {
  fmt::print(R"(.TH RESIDUA 1 "" "Residua {}"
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
)",
             version());
  print_manual_section(app, "residua");
}

void check_command(const Arguments& given) {
  const Command& command = *given.command;
  if (command.reads_text && !command.text_is_optional && !given.text && !given.text_file &&
      !given.ids) {
    throw UsageError(std::string(command.name) + " needs --text, --text-file or --ids");
  }
  const std::string extension = ascii_lower(fs::path(given.output).extension().string());
  const bool known =
      std::ranges::count(command.outputs, kAnyOutput) > 0 ||
      std::ranges::count(command.outputs, kFolderOutput) > 0 ||
      (!extension.empty() && std::ranges::count(command.outputs, extension.substr(1)) > 0);
  if (!given.output.empty() && !known) {
    throw UsageError(std::string(command.name) + " cannot write '" + given.output +
                     "': its formats are " + join(command.outputs, ", "));
  }
}

}  // namespace

std::optional<std::string> Arguments::read_text() const {
  if (!text_file) return text ? text : ids;
  return read_file(*text_file == "-" ? "/dev/stdin" : *text_file, kMaxTextBytes);
}

std::optional<Arguments> parse_arguments(int argc, char** argv,
                                         const std::vector<Command>& commands) {
  constexpr const char* kModelHelp =
      "A folder, a weights file, a hub id (gpt2, org/name, org/name@revision), or a bundled model "
      "(tiny-attn-2l)";
  Arguments given;
  CLI::App app("Look inside transformer language models. With no command, opens the window.",
               "residua");
  app.set_version_flag("--version", std::string("residua ") + version());
  app.require_subcommand(0, 1);
  app.add_flag_callback(
      "--man",
      [&] {
        print_manual(app);
        throw CLI::Success();
      },
      "Print the manual page, as roff");
  std::string window_model;
  app.add_option("MODEL", window_model,
                 std::string(kModelHelp) +
                     "; or a workspace, an exported figure, a neuron index, a study or a packet")
      ->type_name("");
  add_model_options(app, given);
  add_text_options(app, given);

  for (const Command& command : commands) {
    CLI::App& sub = add_command(app, command);
    if (command.takes_model)
      sub.add_option("MODEL", given.open.model, kModelHelp)->required()->type_name("");
    if (command.reads_text) {
      add_text_options(sub, given);
      add_text(sub, "--ids", "Token ids in place of text", given.ids)
          ->type_name("\"N N ...\"")
          ->excludes("--text")
          ->excludes("--text-file");
      add_number(sub, "--max-tokens", "Keep only this many positions of a longer text", 1,
                 kMaxTextBytes, [&](Index n) { given.max_tokens = n; });
    }
    if (command.intervenes) {
      add_own_option(sub, {"--intervene", "SPEC",
                           "Such as zero:5.1, mean:mlp3@4,7-9, resample:mlp9.652, freeze:all or "
                           "cut:4.11:5.1.k; may be repeated",
                           &given.interventions});
      add_own_option(
          sub, {"--reference", "TEXT",
                "To take means over and resample from (default: the text, shuffled to resample)",
                &given.reference});
    }
    for (const Option& option : command.options) add_own_option(sub, option);
    add_output_options(sub, command, given);
    add_model_options(sub, given);
    sub.callback([&] { given.command = &command; });
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    app.exit(done);
    return std::nullopt;
  } catch (const CLI::ExtrasError& error) {
    if (window_model.empty() || argc < 3 || argv[2][0] == '-') throw UsageError(error.what());
    throw UsageError("'" + window_model + "' is not a command");
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (given.command == nullptr) {
    given.open.model = window_model;
  } else if (!window_model.empty()) {
    throw UsageError("the command comes first, then the model");
  } else {
    check_command(given);
  }
  return given;
}

}  // namespace residua::app
