#include "ui/figures/pattern_grid.h"

#include <QPainter>

#include "ui/figures/command_line.h"
#include "ui/figures/head_grid.h"

namespace residua::ui {
namespace {

class PatternGrid final : public HeadGrid {
 public:
  PatternGrid(Caption caption, const Architecture& a, Style style, PatternsPtr patterns)
      : HeadGrid(std::move(caption), a.n_layers, a.n_heads, std::move(style)),
        patterns_(std::move(patterns)) {}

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
                 weighted() ? scale.rescaled(pattern.largest) : scale,
                 mix(theme.surface, theme.raised, 0.3));
  }

  PatternsPtr patterns_;
};

}  // namespace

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
