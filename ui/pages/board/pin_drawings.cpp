#include "ui/pages/board/pin_drawings.h"

#include "engine/checkpoint/hub/hub.h"
#include "ui/charts/export.h"
#include "ui/saved/pinned_figures.h"

namespace residua::ui {
namespace {

std::string request_text(const Pin& pin) {
  return (pin.request ? pin.request->key() : pin.command) + pin.weights_hash;
}

QImage thumbnail_of(FigureRecord record) {
  const Preset& column = kPresets.front();
  ExportOptions& options = record.options;
  options.title = "";
  options.font_points = column.font_points;
  options.annotation.font = {};
  options.dpi = 96;
  const QSizeF inches =
      inches_at_width(*record.figure, column.millimetres / kMillimetresAnInch, options);
  options.inches = inches.boundedTo({kMaxInches, 1.3 * inches.width()});
  return render_image(*record.figure, options)
      .scaled(PinDrawings::kThumbnail * 2, Qt::KeepAspectRatio, Qt::SmoothTransformation);
}

// With the pin's model if that is open, so that it is not read a second time.
FigureSource source_for(const Pin& pin, const Workbench& bench) {
  FigureSource source;
  source.devices = bench.models.devices();
  source.cache = std::make_shared<ResultCache>();
  for (const ModelPtr& open : bench.models.all()) {
    if (pin.request && open->source == pin.request->inputs.open) source.loaded.model = open->model;
  }
  return source;
}

}  // namespace

const PinDrawings::Drawing* PinDrawings::of(const Pin& pin) const {
  const auto found = drawings_.find(pin.name);
  return found == drawings_.end() || found->second.of_request != request_text(pin) ? nullptr
                                                                                   : &found->second;
}

void PinDrawings::forget_failures() {
  std::erase_if(drawings_, [](const auto& entry) { return !entry.second.figure; });
}

void PinDrawings::update() {
  const std::vector<Pin>& pins = bench_.workspace.contents().pins;
  std::erase_if(drawings_, [&](const auto& entry) {
    return std::ranges::count(pins, entry.first, &Pin::name) == 0;
  });
  const auto next = std::ranges::find_if(pins, [&](const Pin& pin) {
    return of(pin) == nullptr || of(pin)->in_style != to_json(pin.style);
  });
  if (next == pins.end() || job_.state() == Job::State::Running) return;
  const FigurePtr known = of(*next) != nullptr ? of(*next)->figure : next->drawn;
  job_.start("Drawing a pinned figure",
             [this, pin = *next, known, first = source_for(*next, bench_)](const Task& task) {
               Drawing drawing{.of_request = request_text(pin), .in_style = to_json(pin.style)};
               try {
                 FigureSource source = first;
                 source.task = task;
                 source.task.may_download = false;
                 const FigurePtr figure = known ? known : detached(*draw_pin(pin, source));
                 drawing.thumbnail = thumbnail_of(record_of_pin(pin, figure));
                 drawing.figure = figure;
               } catch (const hub::DownloadNeeded& needed) {
                 drawing.problem = qt(needed.repo.text()) +
                                   " is not on this machine. Show its page to download it.";
               } catch (const Error& error) {
                 drawing.problem = error.what();
               }
               return [this, name = pin.name, drawing] {
                 drawings_[name] = drawing;
                 // The job has not ended yet.
                 QMetaObject::invokeMethod(this, &PinDrawings::changed, Qt::QueuedConnection);
               };
             });
}

}  // namespace residua::ui
