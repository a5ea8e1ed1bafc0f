#include "ui/charts/pattern_grid.h"

#include <QPainter>

#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

class PatternGrid final : public HeadGrid {
 public:
  PatternGrid(Caption caption, GridStyle style, PatternThumbnails patterns)
      : HeadGrid(std::move(caption), std::move(style)), patterns_(std::move(patterns)) {}

  // As shares of each head's largest, since weighted heads differ in size so much.
  Json data() const override {
    std::vector<float> shares;
    std::vector<float> largest;
    for (const PatternCells& pattern : patterns_.heads) {
      largest.push_back(patterns_.weighted && pattern.largest > 0 ? pattern.largest : 1);
      for (const float value : *pattern.values) shares.push_back(value / largest.back());
    }
    Json all = grid_data("pattern grid");
    all["side"] = patterns_.heads[0].side;
    all["block"] = patterns_.block;
    all["weighted"] = patterns_.weighted;
    all["shares"] = packed(shares);
    all["head_largest"] = packed(largest);
    return all;
  }

  QSizeF natural_size() const override { return square_size(720, 140); }

  QString describe(const Target& target) const override {
    const PatternCells& pattern = of(*target.head);
    QString text = qt(target.head->label());
    if (patterns_.weighted) text += "\nLargest  " + decimal(pattern.largest, 4);
    return text + "\nClick to enlarge";
  }

  // What is drawn: for a long prompt, the largest entry of each block of tokens.
  void write_data(CsvWriter& csv) const override {
    csv.row("layer", "head", "query", "key", "block_size", "attention");
    for (Index i = 0; i < style().size(); ++i) {
      const PatternCells& pattern = patterns_.heads[i];
      for (Index query = 0; query < pattern.side; ++query) {
        for (Index key = 0; key <= query; ++key) {
          csv.row(i / n_heads(), i % n_heads(), query * patterns_.block, key * patterns_.block,
                  patterns_.block, pattern.at(query, key));
        }
      }
    }
  }

 private:
  const PatternCells& of(HeadId id) const { return patterns_.heads[index_of(id)]; }

  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale& scale,
                  const Theme& theme) const override {
    const PatternCells& pattern = of(head);
    const CellRange all{0, pattern.side};
    // Values grow tenfold and more through the layers, so each weighted head has its own scale.
    draw_pattern(
        painter, cell, pattern, all, all,
        patterns_.weighted ? scale.rescaled(pattern.largest * theme.colors.limit_or(1)) : scale,
        mix(theme.surface, theme.raised, 0.3));
  }

  PatternThumbnails patterns_;
};

}  // namespace

FigurePtr pattern_grid_chart(Caption caption, GridStyle style, PatternThumbnails patterns) {
  return std::make_shared<PatternGrid>(std::move(caption), std::move(style), std::move(patterns));
}

FigurePtr stored_pattern_grid(Caption caption, const JsonReader& data) {
  const GridStyle style = stored_grid(data);
  const Index side = data.integer_in("side", 1, 4096);
  const std::vector<float> shares = read_values(data, "shares", style.size() * side * side);
  PatternThumbnails patterns{.block = data.integer_in("block", 1, 1 << 20),
                             .weighted = data.flag("weighted", false)};
  for (const float largest : read_values(data, "head_largest", style.size())) {
    const auto first = shares.begin() + std::ssize(patterns.heads) * side * side;
    const auto values = std::make_shared<std::vector<float>>(first, first + side * side);
    for (float& value : *values) value *= largest;
    patterns.heads.push_back({values, side, largest});
  }
  return pattern_grid_chart(std::move(caption), style, std::move(patterns));
}

}  // namespace residua::ui
