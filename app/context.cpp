#include "app/context.h"

#include <QApplication>
#include <array>
#include <charconv>
#include <cstdio>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "ui/charts/export.h"

namespace residua::app {

Context::Context(Arguments arguments, std::function<void(const ui::FigurePtr&)> take_figure)
    : arguments_(std::move(arguments)),
      take_figure_(std::move(take_figure)),
      devices_(arguments_.device) {
  task_.on_progress = [this](const Progress& progress) { terminal_.show(progress); };
  // Whatever can fail at once does so before the model is read.
  arguments_.figure.check();
  if (writes() && !take_figure_ &&
      std::ranges::count(arguments_.command->outputs, kFolderOutput) == 0)
    const AtomicFile trial(arguments_.output);
  text_ = arguments_.read_text().value_or("");
  if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
    terminal_.note("The text looks like UTF-16, but is read byte for byte. Save it as UTF-8.");
  } else if (text_.starts_with("\xEF\xBB\xBF")) {
    terminal_.note("The text begins with a byte-order mark, which the model reads too.");
  }
  if (arguments_.device.device == Device::Cuda && arguments_.command->takes_model)
    devices_.choose(0);
}

Checkpoint Context::open(const OpenRequest& request) {
  Checkpoint checkpoint = open_checkpoint(request, task_);
  for (const std::string& note : checkpoint.notes) terminal_.note(note);
  return checkpoint;
}

std::shared_ptr<const Model> Context::load(const Checkpoint& checkpoint) {
  const DeviceChoice choice = devices_.choose(checkpoint.resident_bytes);
  if (!choice.note.empty()) terminal_.note(choice.note);
  return load_model(checkpoint, choice.backend, task_);
}

PromptRequest Context::prompt_request(Index n_ctx) const {
  const Index most = arguments_.max_tokens;
  const bool truncate = most > 0 && (n_ctx == 0 || most <= n_ctx);
  return {text_, arguments_.ids.has_value(), !arguments_.no_bos, truncate ? most : n_ctx, truncate};
}

Prompt Context::encode(const Vocabulary& vocabulary, Index n_ctx) {
  Prompt prompt = vocabulary.encode(prompt_request(n_ctx));
  if (prompt.cut > 0)
    terminal_.note("Left off the end of the text: " + counted(prompt.cut, "token") + ".");
  if (!arguments_.no_bos && !prompt.has_start_token) {
    terminal_.note(
        "Neither the tokenizer nor the config names a start token, so none is prepended. To name "
        "one: --config '{\"bos_token_id\": N}'.");
  }
  return prompt;
}

Interventions Context::interventions(const Checkpoint& checkpoint) {
  Interventions all{.seed = arguments_.seed, .folded = !arguments_.raw_weights};
  for (const std::string& text : arguments_.interventions)
    all.list.push_back(Intervention::parse(text, checkpoint.architecture()));
  if (arguments_.reference.empty()) return all;
  if (!all.uses_reference())
    throw UsageError("--reference goes with --intervene mean:… or resample:…");
  PromptRequest request = prompt_request(checkpoint.architecture().n_ctx);
  request.text = arguments_.reference;
  all.reference = checkpoint.vocabulary.encode(request);
  return all;
}

ui::RunPtr Context::run(const Checkpoint& checkpoint, PromptRunRequest request) {
  const Interventions changes = interventions(checkpoint);
  if (!changes.list.empty()) request.attention_layers = checkpoint.architecture().n_layers;
  const ui::RunPtr plain = std::make_shared<const ui::LabelledRun>(
      run_prompt(load(checkpoint), request, task_), arguments_.open,
      prompt_request(checkpoint.architecture().n_ctx));
  return ui::with_interventions(plain, request, changes, arguments_.reference, task_);
}

Index Context::position_in(const Prompt& prompt, std::optional<Index> position) {
  const Index last = std::ssize(prompt.ids) - 1;
  if (position.value_or(last) <= last) return position.value_or(last);
  throw Error(fmt::format("The text has no position {}", *position),
              fmt::format("Its positions run from 0 to {}", last));
}

bool Context::writes(std::string_view extension) const {
  return !arguments_.output.empty() && ascii_lower(arguments_.output).ends_with(extension);
}

void Context::write_figure(const ui::FigurePtr& figure, const ui::ExportOptions& base) {
  if (take_figure_) return take_figure_(figure);
  if (!writes()) return;
  if (writes(".csv")) return ui::export_figure(*figure, arguments_.output, {});
  with_qt([&] {
    const ui::ExportOptions options = arguments_.figure.over(base, *figure);
    ui::export_figure(*figure, arguments_.output, options);
    if (const QString short_of = shortfall(*figure, options); !short_of.isEmpty())
      note(short_of.toStdString());
  });
}

void Context::with_qt(const std::function<void()>& draw) {
  if (QCoreApplication::instance() != nullptr) return draw();
  int argc = 1;
  std::array<char*, 2> argv{const_cast<char*>("residua"), nullptr};

  qputenv("QT_QPA_PLATFORM", "offscreen");
  // A desktop's theme plug-in would look for a display.
  qunsetenv("QT_QPA_PLATFORMTHEME");
  qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
    if (type == QtCriticalMsg || type == QtFatalMsg) std::fputs(qPrintable(message + "\n"), stderr);
  });
  const QApplication qt(argc, argv.data());
  ui::install_fonts();
  draw();
}

void Context::write_tensors(const std::vector<TensorToWrite>& tensors,
                            const Provenance& provenance) {
  write_safetensors(arguments_.output, tensors, {{"provenance", to_text(to_json(provenance))}});
}

void Context::print(Provenance provenance, const std::function<Json()>& json,
                    const std::function<std::string()>& text) {
  if (take_figure_) return;
  if (writes()) terminal_.note("Wrote " + printable(arguments_.output));
  std::string out;
  if (arguments_.json) {
    provenance.folded = provenance.folded && !arguments_.raw_weights;
    provenance.seed = provenance.seed.value_or(arguments_.seed);
    Json object = json();
    object["provenance"] = to_json(provenance);
    out = to_text(object) + "\n";
  } else if (!writes()) {
    out = text();
  }
  terminal_.clear_progress();
  if (std::fwrite(out.data(), 1, out.size(), stdout) != out.size() || std::fflush(stdout) != 0) {
    throw file_error("standard output", "be written");
  }
}

double tidy(float value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  double wide = value;
  std::from_chars(digits.data(), end, wide);
  return wide;
}

Json tidy(std::span<const float> values) {
  Json list = Json::array();
  for (const float value : values) list.push_back(tidy(value));
  return list;
}

}  // namespace residua::app
