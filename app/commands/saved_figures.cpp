#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "engine/core/strings.h"
#include "ui/charts/export.h"
#include "ui/charts/record.h"
#include "ui/saved/workspace_file.h"

namespace residua::app {
namespace {

struct RedrawOptions {
  std::string workspace;
  std::string format = "pdf";
  std::vector<std::string> relinks;
  bool shared_range = false;
  bool accept_changes = false;
};

void restyle(Context& context, const std::string& file) {
  ui::FigurePtr figure;
  Context::with_qt([&] {
    const ui::FigureRecord record = ui::read_record(file);
    figure = record.figure;
    context.write_figure(figure, record.options);
  });
  const ui::Caption& caption = figure->caption();
  context.print(
      caption.provenance,
      [&] {
        return Json{{"title", caption.title.toStdString()},
                    {"command", caption.command.toStdString()}};
      },
      [&] {
        return printable(caption.title.toStdString()) + "\n" +
               printable(caption.command.toStdString()) + "\n";
      });
}

// The workspace may be a stranger's, so only a command that draws runs, and it writes nothing.
// Any options of style in the command go into the pin's own.
ui::FigurePtr draw(ui::Pin& pin, Context& context) {
  const std::vector<Command> commands = all_commands();
  std::vector<std::string> words = pin.command;
  words.insert(words.begin(), "residua");
  words.insert(words.end(), {"-o", "figure.svg"});
  std::vector<char*> argv(words.size());
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  std::optional<Arguments> arguments =
      parse_arguments(static_cast<int>(argv.size()), argv.data(), commands);
  if (!arguments || arguments->command == nullptr ||
      std::ranges::count(arguments->command->outputs, "png") == 0)
    throw Error("Its command draws no figure", "Unpin it");
  if (context.arguments().device.device != Device::Auto)
    arguments->device.device = context.arguments().device.device;
  arguments->device.threads = context.arguments().device.threads;
  ui::FigurePtr figure;
  Context own(*arguments, [&](const ui::FigurePtr& drawn) { figure = drawn; });
  arguments->command->run(own);
  if (!figure) throw Error("Its command draws no figure", "Unpin it");
  pin.style = arguments->figure.over(pin.style, *figure);
  return figure;
}

void relink(ui::WorkspaceFile& workspace, const std::string& change, const fs::path& folder) {
  const std::size_t equals = change.find('=');
  if (equals == change.npos) throw UsageError("--relink is written OLD=NEW");
  const std::string from = change.substr(0, equals);
  const ui::ModelLink to{{change.substr(equals + 1)}};
  for (const fs::path& spelling :
       {fs::path(from), fs::absolute(folder / from), fs::absolute(from)}) {
    if (workspace.relink({{spelling.lexically_normal()}}, to)) return;
  }
  throw Error("The workspace names no '" + excerpt(from) + "'",
              "Give the name or path as its file has it");
}

class Redrawing {
 public:
  Redrawing(Context& context, const RedrawOptions& options)
      : context_(context), options_(options) {}

  void add(ui::Pin& pin) {
    attempt(pin, [&] {
      const ui::FigurePtr figure = draw(pin, context_);
      if (figure->caption().provenance.weights_hash != pin.weights_hash && !options_.accept_changes)
        throw Error("The model's weights have changed since it was pinned",
                    "Name the earlier ones with --relink OLD=NEW, or use --accept-changes");
      const auto range = options_.shared_range ? figure->color_range() : std::nullopt;
      if (!range) return write(pin, *figure, pin.style.colors.limit);
      limits_[range->quantity] = std::max(limits_[range->quantity], range->limit);
      // Or every figure's model would stay in memory.
      waiting_.emplace_back(&pin, ui::detached(*figure));
    });
  }

  /// Returns how many failed.
  Index finish() {
    for (const auto& entry : waiting_)
      attempt(*entry.first, [&] {
        write(*entry.first, *entry.second, limits_[entry.second->color_range()->quantity]);
      });
    return failures_;
  }

  const Json& written() const { return written_; }

 private:
  void attempt(const ui::Pin& pin, const std::function<void()>& step) {
    const auto report = [&](const char* why) {
      context_.note(printable(pin.name.toStdString() + ": " + why));
      ++failures_;
    };
    try {
      step();
    } catch (const Error& error) {
      report(error.what());
    } catch (const UsageError& error) {
      report(error.what());
    }
  }

  void write(const ui::Pin& pin, const ui::Figure& figure, std::optional<double> limit) {
    const fs::path path =
        fs::path(context_.arguments().output) / (pin.name.toStdString() + "." + options_.format);
    ui::ExportOptions style = pin.style;
    style.colors.limit = limit;
    style.view = to_json(pin.view);
    ui::export_figure(figure, path, context_.arguments().figure.over(style, figure));
    written_.push_back({{"name", pin.name.toStdString()},
                        {"path", escape_invalid_utf8(path.string())},
                        {"provenance", to_json(figure.caption().provenance)}});
  }

  Context& context_;
  const RedrawOptions& options_;
  std::map<QString, float> limits_;
  std::vector<std::pair<const ui::Pin*, ui::FigurePtr>> waiting_;
  Json written_ = Json::array();
  Index failures_ = 0;
};

void redraw(Context& context, const RedrawOptions& options) {
  if (!context.writes()) throw UsageError("redraw needs -o FOLDER");
  ui::WorkspaceFile workspace = ui::read_workspace(options.workspace);
  for (const std::string& change : options.relinks)
    relink(workspace, change, fs::path(options.workspace).parent_path());
  if (workspace.pins.empty())
    throw Error(options.workspace, "it has no pinned figures",
                "Pin some in the window, with Ctrl+P");
  std::error_code failure;
  fs::create_directories(context.arguments().output, failure);
  if (failure)
    throw Error(context.arguments().output, "it cannot be made (" + failure.message() + ")", "");
  Redrawing all(context, options);
  Index failures = 0;
  Context::with_qt([&] {
    for (ui::Pin& pin : workspace.pins) all.add(pin);
    failures = all.finish();
  });
  if (failures > 0) {
    throw Error(fmt::format("{} of {} could not be drawn", failures,
                            counted(std::ssize(workspace.pins), "figure")),
                "The reasons are above; a moved model or file needs --relink OLD=NEW");
  }
  context.print({}, [&] { return Json{{"figures", all.written()}}; }, [] { return std::string(); });
}

}  // namespace

std::vector<Command> saved_figure_commands() {
  const auto file = std::make_shared<std::string>();
  const auto o = std::make_shared<RedrawOptions>();
  return {{.name = "restyle",
           .summary = "Draw an exported figure again from the data inside it, with no model",
           .takes_model = false,
           .outputs = {"svg", "pdf", "png", "csv"},
           .options = {{"FIGURE", "", "An SVG or PNG from Residua", file.get()}},
           .run = [file](Context& context) { restyle(context, *file); }},
          {.name = "redraw",
           .summary = "Draw all of a workspace's pinned figures",
           .takes_model = false,
           .outputs = {kFolderOutput},
           .options = {{"WORKSPACE", "", "A .residua file", &o->workspace},
                       {"--format",
                        "",
                        "Of the files (default: pdf)",
                        &o->format,
                        {"pdf", "svg", "png", "csv"}},
                       {"--shared-range", "", "Figures of one quantity share a colour range",
                        &o->shared_range},
                       {"--relink", "OLD=NEW", "Where a model or file is now; may be repeated",
                        &o->relinks},
                       {"--accept-changes", "", "Draw even if a model's weights have changed",
                        &o->accept_changes}},
           .run = [o](Context& context) { redraw(context, *o); },
           .styles_figures = true}};
}

}  // namespace residua::app
