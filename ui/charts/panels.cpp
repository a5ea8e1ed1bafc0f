#include "ui/charts/panels.h"

#include <QPainter>
#include <deque>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "ui/charts/heading.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kBetweenColumns = 14;
constexpr double kBetweenRows = 12;

// Whether one colour bar can stand for both.
bool have_one_scale(const FigureRecord& a, const FigureRecord& b) {
  const std::optional<ColorRange> first = a.figure->color_range();
  const std::optional<ColorRange> second = b.figure->color_range();
  return first && second && first->quantity == second->quantity &&
         first->is_signed == second->is_signed && first->curve == second->curve &&
         a.options.colors.palette == b.options.colors.palette;
}

class PanelsFigure final : public Figure {
 public:
  PanelsFigure(Caption caption, std::vector<FigureRecord> panels, PanelArrangement arrangement)
      : Figure(std::move(caption)),
        panels_(std::move(panels)),
        arrangement_(arrangement),
        across_(std::min(arrangement.columns, std::ssize(panels_))),
        down_(ceil_div(std::ssize(panels_), across_)) {}

  const std::vector<FigureRecord>& panels() const { return panels_; }
  const PanelArrangement& arrangement() const { return arrangement_; }

  QSizeF natural_size() const override {
    return {340 * static_cast<double>(across_), 300 * static_cast<double>(down_)};
  }

  double preferred_height(const Frame& frame) const override {
    const Layout at = layout(frame);
    return at.cells.back().corner.y() + at.cells.back().frame.size.height();
  }

  QString omission(const Frame& frame) const override {
    const Layout at = layout(frame);
    for (Index i = 0; i < std::ssize(panels_); ++i) {
      const Figure& figure = *panels_[i].figure;
      const Frame& own = at.cells[i].frame;
      const bool is_shrunk = figure.height_for(own) > 1.05 * own.size.height();
      const QString lack = is_shrunk ? "Its text is shrunk to fit." : figure.omission(own);
      if (!lack.isEmpty()) return "Panel " + panel_letter(i) + ": " + lack;
    }
    return {};
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Layout at = layout(frame);
    for (Index i = 0; i < std::ssize(panels_); ++i) {
      const Cell& cell = at.cells[i];
      const QPointF top(cell.corner.x(), cell.top);
      const QFont font = frame.theme.font(frame.theme.type.title_size, true);
      painter.setFont(font);
      painter.setPen(frame.theme.text);
      draw_text(painter, top + QPointF(0, 0.46 * line_height(font)), panel_letter(i),
                Qt::AlignLeft);
      heading_of(i, cell.frame).paint(painter, top + QPointF(letter_room(frame), 0));
      painter.save();
      painter.translate(cell.corner);
      paint_figure(painter, *panels_[i].figure, cell.frame);
      painter.restore();
    }
  }

  // Each panel's own table, with its letter on the line above.
  void write_data(CsvWriter& csv) const override {
    for (Index i = 0; i < std::ssize(panels_); ++i) {
      if (i > 0) csv.end_row();
      csv.row(panel_letter(i).toStdString(),
              title_of(panels_[i].figure->caption(), panels_[i].options.title).toStdString());
      panels_[i].figure->write_data(csv);
    }
  }

  Json data() const override {
    const auto panel_data = [](const FigureRecord& each) {
      return record_json(*each.figure, each.options);
    };
    return {{"kind", "panels"},
            {"columns", arrangement_.columns},
            {"shares_bars", arrangement_.shares_bars},
            {"panels", array_of(panels_, panel_data)}};
  }

 private:
  struct Cell {
    Frame frame;
    QPointF corner;  // of the figure, below its heading
    double top = 0;  // of its heading
  };
  struct Layout {
    std::deque<Theme> themes;  // which the cells' frames refer to
    std::vector<Cell> cells;
  };

  static Frame unbounded(Frame frame) {
    frame.size.setHeight(0);
    return frame;
  }

  static double letter_room(const Frame& frame) { return 1.9 * frame.theme.type.title_size; }

  // Panels name their models only where those differ.
  Heading heading_of(Index panel, const Frame& own) const {
    const bool have_one_model = std::ranges::all_of(panels_, [&](const FigureRecord& each) {
      return each.figure->caption().provenance.model ==
             panels_[0].figure->caption().provenance.model;
    });
    return {panels_[panel].figure->caption(), panels_[panel].options.title, own.theme,
            own.size.width() - letter_room(own),
            have_one_model ? Heading::ModelName::Never : Heading::ModelName::Always};
  }

  ColorStyle colors_of(Index panel, const ColorStyle& of_all) const {
    ColorStyle own = panels_[panel].options.colors;
    if (of_all.palette != Palette::Own) own.palette = of_all.palette;
    for (const FigureRecord& other : panels_) {
      if (!arrangement_.shares_bars || !have_one_scale(panels_[panel], other)) continue;
      own.limit = std::max<double>(
          own.limit.value_or(0), other.options.colors.limit_or(other.figure->color_range()->limit));
    }
    return own;
  }

  // A panel leaves its bar to the next in its row, if that has the same scale.
  bool shows_bar(Index panel) const {
    const Index next = panel + 1;
    return !arrangement_.shares_bars || next % across_ == 0 || next == std::ssize(panels_) ||
           !have_one_scale(panels_[panel], panels_[next]) ||
           !panels_[next].figure->axis_titles().bar;
  }

  // Every column's data gets the same width, with the widest margins of its panels.
  void share_width(Layout& at, const std::vector<std::optional<QMarginsF>>& margins,
                   double width) const {
    std::vector<QMarginsF> of_column(across_);
    for (std::size_t i = 0; i < margins.size(); ++i) {
      QMarginsF& widest = of_column[i % across_];
      widest.setLeft(std::max(widest.left(), margins[i].value_or(QMarginsF()).left()));
      widest.setRight(std::max(widest.right(), margins[i].value_or(QMarginsF()).right()));
    }
    double spare = width - kBetweenColumns * static_cast<double>(across_ - 1);
    for (const QMarginsF& each : of_column) spare -= each.left() + each.right();
    double x = 0;
    for (std::size_t i = 0; i < margins.size(); ++i) {
      const QMarginsF& sides = of_column[i % across_];
      Cell& cell = at.cells[i];
      if (i % across_ == 0) x = 0;
      cell.corner.setX(x);
      cell.frame.size.setWidth(std::max(spare / static_cast<double>(across_), 24.0) + sides.left() +
                               sides.right());
      if (margins[i])
        cell.frame.margins =
            QMarginsF(sides.left(), margins[i]->top(), sides.right(), margins[i]->bottom());
      x += cell.frame.size.width() + kBetweenColumns;
    }
  }

  // The panels of a row get the same top and bottom margins, and the height of the tallest.
  double align_row(std::span<Cell> row, Index first) const {
    double top = 0;
    double bottom = 0;
    for (const Cell& cell : row) {
      top = std::max(top, cell.frame.margins.value_or(QMarginsF()).top());
      bottom = std::max(bottom, cell.frame.margins.value_or(QMarginsF()).bottom());
    }
    double height = 0;
    for (Index i = 0; i < std::ssize(row); ++i) {
      Frame own = unbounded(row[i].frame);
      if (own.margins)
        own.margins = row[i].frame.margins =
            QMarginsF(own.margins->left(), top, own.margins->right(), bottom);
      height = std::max(height, panels_[first + i].figure->preferred_height(own));
    }
    return height;
  }

  void share_height(Layout& at, const Frame& frame) const {
    std::vector<double> headings(down_, frame.theme.type.title_size + 6);
    std::vector<double> heights(down_);
    for (Index i = 0; i < std::ssize(at.cells); ++i) {
      const Index row = i / across_;
      headings[row] = std::max(headings[row], heading_of(i, at.cells[i].frame).height());
      if (i % across_ == 0)
        heights[row] = align_row(
            std::span(at.cells).subspan(i, std::min(across_, std::ssize(at.cells) - i)), i);
    }
    const double fixed = std::reduce(headings.begin(), headings.end()) +
                         kBetweenRows * static_cast<double>(down_ - 1);
    const double stretch = frame.size.height() > 0 ? std::max(frame.size.height() - fixed, 8.0) /
                                                         std::reduce(heights.begin(), heights.end())
                                                   : 1;
    double y = 0;
    for (Index i = 0; i < std::ssize(at.cells); ++i) {
      const Index row = i / across_;
      if (i > 0 && i % across_ == 0)
        y += headings[row - 1] + heights[row - 1] * stretch + kBetweenRows;
      at.cells[i].top = y;
      at.cells[i].corner.setY(y + headings[row]);
      at.cells[i].frame.size.setHeight(heights[row] * stretch);
    }
  }

  Layout layout(const Frame& frame) const {
    Layout at;
    const double width =
        (frame.size.width() + kBetweenColumns) / static_cast<double>(across_) - kBetweenColumns;
    for (Index i = 0; i < std::ssize(panels_); ++i) {
      const ExportOptions& own = panels_[i].options;
      at.themes.emplace_back(frame.theme).colors = colors_of(i, frame.theme.colors);
      at.cells.push_back({{at.themes.back(),
                           {std::max(width, 60.0), 0},
                           own.zoom,
                           true,
                           own.annotation,
                           {},
                           shows_bar(i)}});
    }
    // Margins depend a little on the size, and the size on the margins, so further passes settle
    // them.
    std::vector<std::optional<QMarginsF>> margins(panels_.size());
    for (int pass = 0; pass < 3; ++pass) {
      for (Index i = 0; i < std::ssize(panels_); ++i) {
        const std::optional<QMarginsF> wanted = panels_[i].figure->margins(at.cells[i].frame);
        if (wanted) margins[i] = *wanted | margins[i].value_or(QMarginsF());
      }
      share_width(at, margins, frame.size.width());
      share_height(at, frame);
    }
    return at;
  }

  std::vector<FigureRecord> panels_;
  PanelArrangement arrangement_;
  Index across_;
  Index down_;
};

}  // namespace

QString panel_letter(Index panel) {
  return QString("(%1)").arg(QChar('a' + static_cast<int>(panel)));
}

FigurePtr panels_figure(Caption caption, const std::vector<FigureRecord>& panels,
                        PanelArrangement arrangement) {
  std::vector<FigureRecord> all;
  for (const FigureRecord& each : panels) {
    const std::vector<FigureRecord> inner = panels_of(*each.figure).first;
    if (inner.empty()) all.push_back(each);
    all.insert(all.end(), inner.begin(), inner.end());
  }
  if (all.empty() || std::ssize(all) > PanelArrangement::kMostPanels)
    throw Error("A figure cannot have " + counted(std::ssize(all), "panel"),
                "Give it from 1 to 26, (a) to (z)");
  return std::make_shared<PanelsFigure>(std::move(caption), std::move(all), arrangement);
}

std::pair<std::vector<FigureRecord>, PanelArrangement> panels_of(const Figure& figure) {
  const auto* own = dynamic_cast<const PanelsFigure*>(&figure);
  if (own == nullptr) return {};
  return {own->panels(), own->arrangement()};
}

FigurePtr stored_panels(Caption caption, const JsonReader& data) {
  std::vector<FigureRecord> panels;
  for (const JsonReader& each : required_sections(data, "panels")) {
    if (each.section_or_empty("data").text("kind") == "panels")
      throw each.invalid("data", "a single figure");
    panels.push_back(record_from(each));
  }
  return panels_figure(std::move(caption), panels,
                       {data.integer_in("columns", 1, PanelArrangement::kMostPanels),
                        data.flag("shares_bars", true)});
}

}  // namespace residua::ui
