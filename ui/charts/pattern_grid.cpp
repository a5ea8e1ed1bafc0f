#include "ui/charts/pattern_grid.h"

#include <QPainter>

#include "ui/charts/head_grid.h"
#include "ui/charts/stored_figures.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

class PatternGrid final : public HeadGrid {
 public:
  PatternGrid(Caption caption, const Architecture& a, Style style, PatternsPtr patterns)
      : HeadGrid(std::move(caption), a.n_layers, a.n_heads, std::move(style)),
        patterns_(std::move(patterns)) {}

  PatternGrid(Caption caption, const Fields& data) : HeadGrid(std::move(caption), data) {
    const Index side = data.count("side", 1, 4096);
    const Index count = n_layers() * n_heads();
    const std::vector<float> shares = data.values("shares", count * side * side);
    const std::vector<float> largest = data.values("head_largest", count);
    const auto stored = std::make_shared<RunPatterns>();
    if (data.flag("weighted")) stored->options.weighting = Weighting::Value;
    for (Index i = 0; i < count; ++i) {
      const auto own = std::span(shares).subspan(i * side * side, side * side);
      stored->heads.push_back({{i / n_heads(), i % n_heads()},
                               data.count("block", 1, 1 << 20),
                               side,
                               {own.begin(), own.end()},
                               largest[i]});
      for (float& value : stored->heads.back().values) value *= largest[i];
    }
    patterns_ = stored;
  }

  // As shares of each head's largest, since weighted heads differ in size so much.
  QJsonObject data() const override {
    std::vector<float> shares;
    std::vector<float> largest;
    for (const HeadPattern& pattern : patterns_->heads) {
      largest.push_back(weighted() && pattern.largest > 0 ? pattern.largest : 1);
      for (const float value : pattern.values) shares.push_back(value / largest.back());
    }
    QJsonObject all = grid_data("pattern grid");
    all["side"] = qint64{patterns_->heads[0].side};
    all["block"] = qint64{patterns_->heads[0].block};
    all["weighted"] = weighted();
    all["shares"] = packed(shares);
    all["head_largest"] = packed(largest);
    return all;
  }

  QSizeF natural_size() const override {
    const double pitch =
        std::clamp(720.0 / static_cast<double>(std::max(n_layers(), n_heads())), 28.0, 140.0);
    return {static_cast<double>(n_heads()) * pitch + 110,
            std::max(static_cast<double>(n_layers()) * pitch + 36, 170.0)};
  }

  QString describe(const Target& target) const override {
    const HeadPattern& pattern = of(*target.head);
    QString text = "Head " + qt(target.head->name());
    if (weighted()) text += "\nLargest  " + decimal(pattern.largest, 4);
    return text + "\nClick to enlarge";
  }

  // What is drawn: for a long prompt, the largest entry of each block of tokens.
  void write_data(CsvWriter& csv) const override {
    csv.row("layer", "head", "query", "key", "block_size", "attention");
    for (const HeadPattern& pattern : patterns_->heads) {
      for (Index query = 0; query < pattern.side; ++query) {
        for (Index key = 0; key <= query; ++key) {
          csv.row(pattern.head.layer, pattern.head.head, query * pattern.block, key * pattern.block,
                  pattern.block, pattern.at(query, key));
        }
      }
    }
  }

 private:
  bool weighted() const { return patterns_->options.weighting != Weighting::Raw; }
  const HeadPattern& of(HeadId id) const {
    return patterns_->heads[id.layer * n_heads() + id.head];
  }

  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale& scale,
                  const Theme& theme) const override {
    const HeadPattern& pattern = of(head);
    const CellRange all{0, pattern.side};
    // Values grow tenfold and more through the layers, so each weighted head has its own scale.
    draw_pattern(painter, cell, pattern, all, all,
                 weighted() ? scale.rescaled(pattern.largest * theme.colors.limit_or(1)) : scale,
                 mix(theme.surface, theme.raised, 0.3));
  }

  PatternsPtr patterns_;
};

}  // namespace

FigurePtr stored_pattern_grid(Caption caption, const Fields& data) {
  return std::make_shared<PatternGrid>(std::move(caption), data);
}

FigurePtr pattern_grid(const PatternsPtr& patterns, ColorScale::Curve curve) {
  const Weighting weighting = patterns->options.weighting;
  Caption caption{
      quantity_of(weighting) + " of every head", "attention-grid",
      CommandLine("attention", *patterns->run).patterns(patterns->options, curve).text(),
      patterns->provenance};
  const QString quantity =
      weighting == Weighting::Raw ? "Attention" : "Share of the head's largest";
  return std::make_shared<PatternGrid>(
      std::move(caption), patterns->run->model->architecture,
      HeadGrid::Style{.quantity = quantity, .curve = curve, .banks = true}, patterns);
}

}  // namespace residua::ui
