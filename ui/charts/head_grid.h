#pragma once

#include "ui/charts/figure.h"
#include "ui/charts/painting.h"

namespace residua::ui {

/// A figure with a cell for each head: layers down, heads across. A deep model's layers are cut
/// into banks that stand side by side, if that makes the cells larger.
class HeadGrid : public Figure {
 public:
  struct Style {
    QString quantity;
    float largest = 1;
    ColorScale::Curve curve = ColorScale::Curve::Linear;
    bool compact = false;  ///< No titles and no colour bar.
    bool banks = false;
    double signed_tint = 0;  ///< If set, the bar runs from -`largest`, at this strength of colour.
  };

  HeadGrid(Caption caption, Index n_layers, Index n_heads, Style style);

  void paint(QPainter& painter, const Frame& frame) const override;
  std::optional<Target> target_at(QPointF point, const Frame& frame) const override;
  QRectF outline(const Target& target, const Frame& frame) const override;
  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override;
  QRectF zoom_area(const Frame& frame) const override;
  double max_zoom() const override;

  std::optional<ColorRange> color_range() const override;

 protected:
  /// From the part of a figure's data that `grid_data` wrote.
  HeadGrid(Caption caption, const Fields& data);
  QJsonObject grid_data(const char* kind) const;
  const Style& style() const { return style_; }
  virtual void paint_cell(QPainter& painter, const QRectF& cell, HeadId head,
                          const ColorScale& scale, const Theme& theme) const = 0;

  Index n_layers() const { return n_layers_; }
  Index n_heads() const { return n_heads_; }

 private:
  struct Layout;

  Layout layout(const Frame& frame) const;
  void paint_axes(QPainter& painter, const Layout& at, const Theme& theme) const;

  Index n_layers_;
  Index n_heads_;
  Style style_;
};

}  // namespace residua::ui
