#include "ui/saved/pinned_figures.h"

#include "ui/charts/page.h"
#include "ui/saved/exported_figure.h"

namespace residua::ui {

FigurePtr draw_pin(const Pin& pin, FigureSource source, bool accepts_changes) {
  if (!pin.request || !pin.request->about().draws())
    throw Error("Its command draws no figure", "Unpin it");
  source.output = "figure.svg";
  FigurePtr figure = source.figure(*pin.request);
  if (figure->caption().provenance.weights_hash != pin.weights_hash && !accepts_changes)
    throw ChangedWeights();
  return figure;
}

FigureRecord record_of_pin(const Pin& pin, const FigurePtr& figure) {
  ExportOptions style = pin.flags.over(pin.style, *figure);
  style.view = to_json(pin.view);
  return {figure, style};
}

Pin pin_of(const FigureRecord& record) {
  const Caption& caption = record.figure->caption();
  Pin pin{.name = caption.file_stem.isEmpty() ? "panel" : caption.file_stem,
          .title = caption.title,
          .request = request_of(record),
          .weights_hash = caption.provenance.weights_hash,
          .style = record.options,
          .drawn = record.figure};
  if (!pin.request) throw Error(record.path, "one of its panels does not say how it was made", "");
  if (const Json view = std::exchange(pin.style.view, {}); !view.empty())
    pin.view = read_view(JsonReader::of_saved(view, record.path));
  return pin;
}

FigureRecord arrange(const Board& board, const std::vector<FigureRecord>& panels) {
  FigureRecord whole{panels_figure({.file_stem = board.name}, panels, board.arrangement),
                     board.style};
  if (whole.options.inches) return whole;
  const bool is_narrow = std::min(board.arrangement.columns, std::ssize(panels)) == 1;
  const Preset& preset =
      *std::ranges::find(kPresets, std::string_view(is_narrow ? "column" : "page"), &Preset::key);
  whole.options.font_points = preset.font_points;
  whole.options.inches =
      inches_at_width(*whole.figure, preset.millimetres / kMillimetresAnInch, whole.options);
  return whole;
}

}  // namespace residua::ui
