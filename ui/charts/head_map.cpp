#include "ui/charts/head_map.h"

#include <QPainter>

#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

// The scores that a stored map holds, in the order of its CSV's columns.
constexpr std::array kStoredScores{"induction", "previous_token", "duplicate_token", "first_token",
                                   "entropy"};

class HeadMap final : public HeadGrid {
 public:
  HeadMap(Caption caption, GridStyle style, HeadValues values)
      : HeadGrid(std::move(caption), std::move(style)), values_(std::move(values)) {
    for (const HeadValues::Score& score : values_.all) {
      if (shown_.empty() || score.key == values_.shown) shown_ = score.values;
    }
  }

  Json data() const override {
    Json all = grid_data("head map");
    all["shown"] = values_.shown;
    for (const HeadValues::Score& score : values_.all) all[score.key] = packed(score.values);
    return all;
  }

  QSizeF natural_size() const override {
    const auto extent = [](Index cells, double each) {
      return std::clamp(static_cast<double>(cells) * each, 140.0, 760.0);
    };
    return {extent(n_heads(), 36) + 110, extent(n_layers(), 26) + 36};
  }

  QString describe(const Target& target) const override {
    QString text = qt(target.head->label());
    if (!shown_.empty())
      text += "\n" + values_.title + "  " + decimal(shown_[index_of(*target.head)], 4);
    return text;
  }

  void write_data(CsvWriter& csv) const override {
    // A spreadsheet reads the names 5.1 and 5.10 as one number, so layer and head stay apart.
    csv.add("layer");
    csv.add("head");
    for (const HeadValues::Score& score : values_.all) csv.add(score.key);
    csv.end_row();
    for (Index i = 0; i < std::ssize(shown_); ++i) {
      csv.add(i / n_heads());
      csv.add(i % n_heads());
      for (const HeadValues::Score& score : values_.all) csv.add(score.values[i]);
      csv.end_row();
    }
  }

 private:
  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale& scale,
                  const Theme& theme) const override {
    const float value = shown_.empty() ? 0 : shown_[index_of(head)];
    const QColor color(scale.color(value));
    painter.fillRect(cell, color);
    // Only the heads that stand out are numbered, so that they still do.
    if (value < 0.3F * style().largest || cell.height() < 10) return;
    const int decimals = values_.shown == "entropy" ? 1 : 2;
    painter.setFont(theme.font(cell.width() < 26 ? Typeface::kSmallestSize : 10));
    painter.setPen(ink_on(color));
    // Zeros are the widest digits, so that either all of these cells are numbered or none is.
    if (text_width(painter.font(), decimal(0, decimals)) < cell.width())
      draw_text(painter, cell.center(), decimal(value, decimals), Qt::AlignHCenter);
  }

  HeadValues values_;
  std::span<const float> shown_;
};

}  // namespace

FigurePtr head_map_chart(Caption caption, GridStyle style, HeadValues values) {
  return std::make_shared<HeadMap>(std::move(caption), std::move(style), std::move(values));
}

FigurePtr stored_head_map(Caption caption, const JsonReader& data) {
  const GridStyle style = stored_grid(data);
  HeadValues values{.shown = data.text("shown", ""), .title = style.quantity};
  for (const char* key : kStoredScores)
    values.all.push_back({key, read_values(data, key, style.size())});
  return head_map_chart(std::move(caption), style, std::move(values));
}

}  // namespace residua::ui
