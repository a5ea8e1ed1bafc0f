#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "app/arguments.h"
#include "app/terminal.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/safetensors.h"
#include "ui/charts/figure.h"
#include "ui/figures/labelled_run.h"

namespace residua::app {

/// What every command does before and after its analysis.
class Context {
 public:
  /// With `take_figure`, the figure goes to that, and nothing is written or printed.
  explicit Context(Arguments arguments, std::function<void(const ui::FigurePtr&)> take_figure = {});

  const Arguments& arguments() const { return arguments_; }
  const Task& task() const { return task_; }
  Backend& cpu() const { return *devices_.cpu(); }

  Devices& devices() { return devices_; }
  void note(const std::string& text) { terminal_.note(text); }

  Checkpoint open() { return open(arguments_.open); }
  Checkpoint open(const OpenRequest& request);
  std::shared_ptr<const Model> load(const Checkpoint& checkpoint);

  /// The text, for a context of `n_ctx` positions; zero for no limit.
  PromptRequest prompt_request(Index n_ctx) const;
  Prompt encode(const Vocabulary& vocabulary, Index n_ctx);
  Interventions interventions(const Checkpoint& checkpoint);
  /// Loads the model, and runs the request with any interventions.
  ui::RunPtr run(const Checkpoint& checkpoint, PromptRunRequest request);
  /// Throws unless `position`, if given, is in the prompt. By default the last.
  static Index position_in(const Prompt& prompt, std::optional<Index> position);

  /// Whether `-o` names a file with this extension; with none, any file.
  bool writes(std::string_view extension = {}) const;
  /// As SVG, PDF, PNG or CSV. Only the first three start Qt.
  void write_figure(const ui::FigurePtr& figure, const ui::ExportOptions& base = {});
  /// Runs `draw` with Qt started, offscreen.
  static void with_qt(const std::function<void()>& draw);
  void write_tensors(const std::vector<TensorToWrite>& tensors, const Provenance& provenance);

  /// Prints the JSON if `--json` was given, and otherwise the text, unless a file was written.
  void print(Provenance provenance, const std::function<Json()>& json,
             const std::function<std::string()>& text);

 private:
  Arguments arguments_;
  std::function<void(const ui::FigurePtr&)> take_figure_;
  std::string text_;
  Terminal terminal_;
  Task task_;
  Devices devices_;
};

/// The double with the same shortest digits as a float, so JSON shows 0.1 and not 0.10000000149.
double tidy(float value);
Json tidy(std::span<const float> values);

}  // namespace residua::app
