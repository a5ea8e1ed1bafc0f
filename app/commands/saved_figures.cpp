#include <map>
#include <set>

#include <fmt/format.h>
#include <unistd.h>

#include "app/command.h"
#include "engine/analyses/eval.h"
#include "engine/analyses/request/command_line.h"
#include "engine/analyses/request/downloads.h"
#include "engine/analyses/request/input_files.h"
#include "engine/core/strings.h"
#include "ui/charts/export.h"
#include "ui/charts/panels.h"
#include "ui/saved/exported_figure.h"
#include "ui/saved/pinned_figures.h"
#include "ui/saved/workspace_file.h"

namespace residua::app {
namespace {

struct Restyle {
  static constexpr About about{
      "restyle", "Draw an exported figure again from the data inside it, with no model",
      kReadsFiles};

  std::string file;

  void parameters(Parameters& p) {
    p("figure", file, "An SVG or PNG from Residua").argument("FIGURE").input();
  }

  void run(Context& context) const {
    ui::Caption caption;
    Context::with_qt([&] {
      const ui::FigureRecord record = ui::read_exported_figure(file);
      caption = record.figure->caption();
      ui::require_not_source(context.output, record);
      context.write_figure(*record.figure, record.options);
    });
    const std::string title = caption.title.toStdString();
    const std::string command = caption.command.toStdString();
    context.print(caption.provenance, {{"title", title}, {"command", command}},
                  printable(title.empty() ? caption.file_stem.toStdString() : title) + "\n" +
                      printable(command) + "\n");
  }
};

struct Panels {
  static constexpr About about{"panels", "Arrange exported figures as one, lettered (a), (b), (c)",
                               kReadsFiles};

  std::vector<std::string> files;
  Index columns = 2;
  bool separate_bars = false;

  void parameters(Parameters& p) {
    p("figure", files, "SVG or PNG files from Residua, in the order of their letters")
        .argument("FIGURE")
        .input();
    p("columns", columns, "Panels in each row").range(1, ui::PanelArrangement::kMostPanels);
    p("separate-bars", separate_bars, "Give each panel its own colour range and bar");
  }

  void run(Context& context) const {
    if (!context.writes()) throw UsageError("panels needs -o FILE");
    std::vector<std::string> words{"panels"};
    words.insert(words.end(), files.begin(), files.end());
    words.insert(words.end(), {"--columns", std::to_string(columns)});
    if (separate_bars) words.emplace_back("--separate-bars");
    Json listed = Json::array();
    Context::with_qt([&] {
      std::vector<ui::FigureRecord> records;
      for (const std::string& file : files)
        ui::require_not_source(context.output,
                               records.emplace_back(ui::read_exported_figure(file)));
      const ui::FigurePtr whole =
          ui::panels_figure({.file_stem = "panels", .command = ui::qt(shell_command(words))},
                            records, {columns, !separate_bars});
      for (const ui::FigureRecord& each : ui::panels_of(*whole).first) {
        const ui::Caption& own = each.figure->caption();
        listed.push_back({{"title", own.title.toStdString()},
                          {"command", own.command.toStdString()},
                          {"provenance", to_json(own.provenance)}});
      }
      context.write_figure(*whole);
    });
    context.print({}, {{"panels", listed}});
  }
};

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

ui::FigurePtr draw(const ui::Pin& pin, const Context& context, bool accepts_changes) try {
  DeviceRequest device = pin.request ? pin.request->inputs.device : DeviceRequest{};
  if (context.inputs.device.device != Device::Auto) device.device = context.inputs.device.device;
  device.threads = context.inputs.device.threads;
  ui::FigureSource source = context;
  source.devices = std::make_shared<Devices>(device);
  source.cache = std::make_shared<ResultCache>();
  return ui::draw_pin(pin, source, accepts_changes);
} catch (const ui::ChangedWeights& changed) {
  throw Error(changed.problem(),
              "Name the earlier ones with --relink OLD=NEW, or use --accept-changes");
} catch (const hub::DownloadNeeded& needed) {
  throw Error(needed.repo.text(), "it is not on this machine",
              "To fetch it from the hub, give --download");
}

class Redraw {
 public:
  static constexpr About about{"redraw", "Draw all of a workspace's pinned figures and boards",
                               kReadsFiles, kWritesFolder};

  void parameters(Parameters& p) {
    p("workspace", file_, "A .residua file").argument("WORKSPACE").input();
    p("format", format_, "Of the files");
    p("shared-range", shared_range_, "Figures of one quantity share a colour range");
    p("relink", relinks_, "Where a model or file is now; may be repeated").shown_as("OLD=NEW");
    p("accept-changes", accept_changes_, "Draw even if a model's weights have changed");
    p("download", download_, "Download the models that it names without asking");
    style_.parameters(p);
  }

  void run(Context& context) {
    style_.check();
    if (ui::is_exported_figure(file_))
      throw Error(file_, "it is an exported figure, and not a workspace",
                  "Draw it again with residua restyle");
    workspace_ = ui::read_workspace(file_);
    for (const std::string& change : relinks_)
      relink(workspace_, change, fs::path(file_).parent_path());
    if (workspace_.pins.empty())
      throw Error(file_, "it has no pinned figures", "Pin some in the window, with Ctrl+P");
    std::erase_if(workspace_.boards, [](const ui::Board& board) { return board.pins.isEmpty(); });
    if (!download_) ask_before_downloading(context);
    std::error_code failure;
    fs::create_directories(context.output, failure);
    if (failure) throw Error(context.output, "it cannot be made (" + failure.message() + ")", "");
    Context::with_qt([&] {
      for (const ui::Pin& pin : workspace_.pins)
        attempt(pin.name, context, [&] { add(pin, context); });
      for (const auto& entry : waiting_) {
        const float limit = limits_[entry.second->color_range()->quantity];
        attempt(entry.first->name, context,
                [&] { write(*entry.first, entry.second, limit, context.output); });
      }
      for (const ui::Board& board : workspace_.boards)
        attempt(board.name, context, [&] { write(board, context.output); });
    });
    const Index figures = std::ssize(workspace_.pins) + std::ssize(workspace_.boards);
    if (const Index failures = figures - std::ssize(written_); failures > 0) {
      throw Error(fmt::format("{} of {} could not be drawn", failures, counted(figures, "figure")),
                  "The reasons are above. If a model or file has moved, use --relink OLD=NEW");
    }
    context.print({}, {{"figures", written_}});
  }

 private:
  // Without a yes, the figures that need no download are still drawn.
  void ask_before_downloading(Context& context) const {
    Downloads downloads;
    std::set<std::string> checked;
    for (const ui::Pin& pin : workspace_.pins) {
      // Most figures are of the same few models.
      if (!pin.request) continue;
      const OpenRequest& open = pin.request->inputs.open;
      const bool is_new =
          checked.insert(join({open.model, open.config, open.tokenizer}, "\n")).second;
      if (is_new || open.model.empty() || pin.request->as<EvalAnalysis>() != nullptr)
        find_downloads(*pin.request, downloads, context.task);
    }
    context.task.may_download = false;
    if (downloads.empty()) return;
    context.note(
        "The workspace needs downloads from the hub: " + with_sizes(downloads, context.task) + ".");
    if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) return;
    std::fputs("Download them? [y/N] ", stderr);
    const int answer = std::getchar();
    context.task.may_download = answer == 'y' || answer == 'Y';
  }

  static void attempt(const QString& name, const Context& context,
                      const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      context.note(printable(name.toStdString() + ": " + error.what()));
    }
  }

  void add(const ui::Pin& pin, const Context& context) {
    const ui::FigurePtr figure = draw(pin, context, accept_changes_);
    const auto has_it = [&](const ui::Board& board) { return board.pins.contains(pin.name); };
    if (std::ranges::any_of(workspace_.boards, has_it))
      panels_[pin.name] = ui::record_of_pin(pin, ui::detached(*figure));
    const auto range = shared_range_ ? figure->color_range() : std::nullopt;
    if (!range) return write(pin, figure, {}, context.output);
    limits_[range->quantity] = std::max(limits_[range->quantity], range->limit);
    // Or every figure's model would stay in memory.
    waiting_.emplace_back(&pin, ui::detached(*figure));
  }

  void write(const ui::Pin& pin, const ui::FigurePtr& figure, std::optional<double> limit,
             const fs::path& folder) {
    ui::FigureRecord record = ui::record_of_pin(pin, figure);
    if (limit) record.options.colors.limit = limit;
    write(pin.name, record, folder);
  }

  void write(const ui::Board& board, const fs::path& folder) {
    std::vector<ui::FigureRecord> panels;
    for (const QString& name : board.pins) {
      if (!panels_.contains(name))
        throw Error("Its panel '" + name.toStdString() + "' could not be drawn", "");
      panels.push_back(panels_.at(name));
    }
    write(board.name, ui::arrange(board, panels), folder);
  }

  void write(const QString& name, const ui::FigureRecord& record, const fs::path& folder) {
    const fs::path path = folder / (name.toStdString() + "." + key_of(format_));
    require_not_input(path, Parameters(*this));
    workspace_.require_not_input(path);
    ui::export_figure(*record.figure, path, style_.over(record.options, *record.figure));
    written_.push_back({{"name", name.toStdString()},
                        {"path", escape_invalid_utf8(path.string())},
                        {"provenance", to_json(record.figure->caption().provenance)}});
  }

  std::string file_;
  ui::ExportFormat format_ = ui::ExportFormat::Pdf;
  std::vector<std::string> relinks_;
  bool shared_range_ = false;
  bool accept_changes_ = false;
  bool download_ = false;
  ui::FigureOptions style_;

  ui::WorkspaceFile workspace_;
  std::map<QString, float> limits_;
  std::vector<std::pair<const ui::Pin*, ui::FigurePtr>> waiting_;
  std::map<QString, ui::FigureRecord> panels_;  // the pins that boards have, by name
  Json written_ = Json::array();
};

}  // namespace

std::vector<Command> saved_figure_commands() {
  return {workflow<Restyle>(), workflow<Panels>(), workflow<Redraw>()};
}

}  // namespace residua::app
