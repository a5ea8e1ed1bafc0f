#include "ui/figures/attention_figures.h"

#include "ui/charts/pattern_grid.h"
#include "ui/charts/pattern_heatmap.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

// Shares the values with `owner`.
PatternCells cells_of(const PatternsPtr& owner, const HeadPattern& pattern) {
  return {{owner, &pattern.values}, pattern.side, pattern.largest};
}

}  // namespace

FigurePtr pattern_grid(const PatternsPtr& patterns, ColorScale::Curve curve) {
  const Weighting weighting = patterns->options.weighting;
  Caption caption{
      quantity_of(weighting) + " of every head", "attention-grid",
      CommandLine("attention", *patterns->run).patterns(patterns->options, curve).text(),
      patterns->provenance};
  PatternThumbnails thumbnails{.weighted = weighting != Weighting::Raw};
  for (const HeadPattern& pattern : patterns->heads) {
    thumbnails.heads.push_back(cells_of(patterns, pattern));
    thumbnails.block = pattern.block;
  }
  const Architecture& a = patterns->run->model->architecture;
  const GridStyle style{
      .n_layers = a.n_layers,
      .n_heads = a.n_heads,
      .quantity = thumbnails.weighted ? "Share of the head's largest" : "Attention",
      .curve = curve,
      .banks = true};
  return pattern_grid_chart(std::move(caption), style, std::move(thumbnails));
}

FigurePtr pattern_heatmap(const PatternsPtr& patterns, Index index, ColorScale::Curve curve) {
  const std::string head = patterns->heads[index].head.name();
  CommandLine line = CommandLine("attention", *patterns->run)
                         .option("--head", head)
                         .patterns(patterns->options, curve);
  if (patterns->through) line.option("--through", patterns->through->name());
  Caption caption{
      quantity_of(patterns->options.weighting) +
          qt(patterns->through ? " of virtual head " + patterns->through->name() + " → " + head
                               : " of head " + head),
      "attention-" + qt(head), line.text(), patterns->provenance};
  const Weighting weighting = patterns->options.weighting;
  const HeadPattern& pattern = patterns->heads[index];
  return pattern_chart(std::move(caption),
                       {cells_of(patterns, pattern),
                        patterns->run->labels,
                        [patterns](Index position) { return patterns->run->token_text(position); },
                        {quantity_of(weighting), weighting == Weighting::Raw ? 1 : pattern.largest},
                        curve});
}

FigurePtr attention_text(const TokenFlowPtr& flow, const PatternsPtr& patterns,
                         const AttentionText& view) {
  const LabelledRun& run = *patterns->run;
  const bool incoming = view.direction == AttentionText::Direction::Incoming;
  ShadedText content{.layout = flow,
                     .quantity = quantity_of(patterns->options.weighting),
                     .focus = view.focus,
                     .targets_keys = incoming,
                     .curve = view.curve};
  CommandLine command("attention", run);
  for (Index slot = 0; slot < std::ssize(patterns->heads); ++slot) {
    const HeadPattern& pattern = patterns->heads[slot];
    command.option("--head", pattern.head.name());
    const Index color = slot < std::ssize(view.colors) ? view.colors[slot] : slot;
    if (view.isolated && pattern.head != *view.isolated) continue;
    Shading shading{"Head " + qt(pattern.head.name()), color, std::vector(run.length(), NAN),
                    patterns->options.weighting == Weighting::Raw ? 1 : pattern.largest};
    for (Index other = incoming ? view.focus : 0;
         other < (incoming ? run.length() : view.focus + 1); ++other) {
      shading.values[other] =
          incoming ? pattern.at(other, view.focus) : pattern.at(view.focus, other);
    }
    content.shadings.push_back(std::move(shading));
  }
  for (const Index color : view.colors) command.option("--head-color", std::to_string(color));
  command.option("--figure", "text")
      .option(incoming ? "--key" : "--query", std::to_string(view.focus));
  if (view.isolated) command.option("--isolate", view.isolated->name());
  if (patterns->through) command.option("--through", patterns->through->name());
  Caption caption{content.quantity + (incoming ? " to " : " from ") + run.quoted(view.focus),
                  "attention-text", command.patterns(patterns->options, view.curve).text(),
                  patterns->provenance};
  return text_chart(std::move(caption), std::move(content));
}

}  // namespace residua::ui
