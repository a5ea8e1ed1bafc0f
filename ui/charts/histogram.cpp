#include "ui/charts/histogram.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "ui/charts/axes.h"
#include "ui/charts/color_scale.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

// "1/64" is rounder than 0.0156.
QString power_of_two(float value) {
  if (std::abs(value) >= 1 || std::abs(value) < 1e-3F) return significant(value, 5);
  return (value < 0 ? "−1/" : "1/") + significant(1 / std::abs(value), 4);
}

class Histogram final : public Figure {
 public:
  Histogram(Caption caption, std::vector<HistogramBar> bars)
      : Figure(std::move(caption)), bars_(std::move(bars)) {
    decades_ = std::ceil(std::log10(static_cast<double>(
        std::max<Index>(std::ranges::max(bars_, {}, &HistogramBar::tokens).tokens, 2))));
  }

  QSizeF natural_size() const override { return {480, 220}; }

  std::optional<QMarginsF> margins(const Frame& frame) const override {
    const ValueAxes axes = axes_in(frame);
    return QMarginsF(axes.left_margin(), 5, 10, axes.bottom_margin());
  }

  AxisTitles axis_titles() const override { return {kXTitle, kYTitle}; }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Theme& theme = frame.theme;
    const QRectF area = area_of(frame);
    ValueAxes axes = axes_in(frame);
    const auto place = [&](double tokens) { return y_of(tokens, area); };
    axes.paint_grid(painter, area, place);
    axes.paint(painter, area, place);
    for (Index i = 0; i < std::ssize(bars_); ++i) {
      const HistogramBar& bar = bars_[i];
      const QRectF column = outline({.item = i}, frame);
      QRectF box = column.adjusted(0.5, 0, -0.5, 0);
      box.setTop(y_of(static_cast<double>(bar.tokens), area));
      if (bar.tokens > 0)
        painter.fillRect(box, bar.is_rest     ? mix(theme.muted, theme.surface, 0.5)
                              : bar.high <= 0 ? QColor(0x5B97D8)
                                              : QColor(0xE8655C));
      int exponent = 0;
      const bool is_power_of_two = std::abs(std::frexp(bar.low, &exponent)) == 0.5F;
      if (is_power_of_two && !bar.is_rest)
        axes.paint_x_tick(painter, column.bottomLeft(), {power_of_two(bar.low)});
    }
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    for (Index i = 0; i < std::ssize(bars_); ++i) {
      if (outline({.item = i}, frame).contains(point)) return Target{.item = i};
    }
    return std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    if (!target.item || *target.item >= std::ssize(bars_)) return {};
    const QRectF area = area_of(frame);
    const double width = area.width() / static_cast<double>(bars_.size());
    return {area.left() + width * static_cast<double>(*target.item), area.top(), width,
            area.height()};
  }

  QString describe(const Target& target) const override {
    const HistogramBar& bar = bars_[*target.item];
    return (std::isinf(bar.low) ? "Below " : significant(bar.low, 4) + " to ") +
           significant(bar.high, 4) + "\n" + qt(counted(bar.tokens, "token"));
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    return Target{
        .item = std::clamp<Index>(from.item.value_or(0) + direction.x(), 0, std::ssize(bars_) - 1)};
  }

  Json data() const override {
    const auto bar_data = [](const HistogramBar& bar) {
      return Json{
          {"low", bar.low}, {"high", bar.high}, {"tokens", bar.tokens}, {"rest", bar.is_rest}};
    };
    return {{"kind", "histogram"}, {"bars", array_of(bars_, bar_data)}};
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("low", "high", "tokens");
    for (const HistogramBar& bar : bars_) csv.row(bar.low, bar.high, bar.tokens);
  }

 private:
  static constexpr const char* kXTitle =
      "Activation (logarithmic; grey is all that is nearer zero)";
  static constexpr const char* kYTitle = "Tokens";

  ValueAxes axes_in(const Frame& frame) const {
    ValueAxes axes(frame, kXTitle, kYTitle);
    for (int decade = 0; decade <= decades_; ++decade)
      axes.y_ticks.push_back({std::pow(10, decade), short_count(std::pow(10, decade))});
    return axes;
  }

  QRectF area_of(const Frame& frame) const { return frame.inside(*margins(frame)); }

  // A single token still has a bar.
  double y_of(double tokens, const QRectF& area) const {
    return area.bottom() -
           area.height() * (std::log10(std::max(tokens, 1.0)) + 0.3) / (decades_ + 0.3);
  }

  std::vector<HistogramBar> bars_;
  double decades_ = 1;
};

}  // namespace

FigurePtr stored_histogram(Caption caption, const JsonReader& data) {
  std::vector<HistogramBar> bars;
  for (const JsonReader& bar : required_sections(data, "bars")) {
    bars.push_back({static_cast<float>(bar.optional_number("low").value_or(-INFINITY)),
                    static_cast<float>(read_number(bar, "high")),
                    bar.integer_in("tokens", 0, Index{1} << 50), bar.flag("rest", false)});
  }
  return std::make_shared<Histogram>(std::move(caption), std::move(bars));
}

FigurePtr histogram_chart(Caption caption, std::vector<HistogramBar> bars) {
  return std::make_shared<Histogram>(std::move(caption), std::move(bars));
}

}  // namespace residua::ui
