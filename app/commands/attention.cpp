#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "engine/core/strings.h"
#include "ui/figures/attention_figures.h"

namespace residua::app {
namespace {

struct AttentionOptions {
  std::vector<std::string> heads;
  std::vector<std::string> colors;
  bool value_weighted = false;
  bool output_weighted = false;
  bool square_root = false;
  std::string figure;
  std::optional<Index> query;
  std::optional<Index> key;
  std::string isolate;
  std::string through;

  bool draws_text() const { return figure == "text" || heads.size() > 1 || query || key; }
};

void check_usage(const AttentionOptions& o, const Context& context) {
  if (o.value_weighted && o.output_weighted)
    throw UsageError("choose one of --value-weighted and --output-weighted");
  if (!o.through.empty() && (o.heads.empty() || o.value_weighted || o.output_weighted))
    throw UsageError("--through needs --head, and raw patterns");
  if (o.query && o.key) throw UsageError("choose one of --query and --key");
  if (!o.isolate.empty() && std::ranges::count(o.heads, o.isolate) == 0) {
    throw UsageError("--isolate names one of the heads given with --head");
  }
  if (!context.writes() || context.writes(".safetensors")) return;
  if (o.heads.empty() && (o.draws_text() || o.figure == "pattern"))
    throw UsageError("this figure needs --head");
  if (o.figure == "pattern" && o.heads.size() > 1)
    throw UsageError("--figure pattern draws one head");
}

class Attention {
 public:
  Attention(Context& context, const AttentionOptions& options)
      : context_(context), options_(options) {
    const Checkpoint checkpoint = context.open();
    const Architecture& a = checkpoint.architecture();
    for (const std::string& name : options.heads) {
      const HeadId id = parse_head(name, a);
      if (std::ranges::count(heads_, id) == 0) heads_.push_back(id);
    }
    if (heads_.empty()) heads_ = all_heads(a);
    const PromptRunRequest request{.prompt = context.encode(checkpoint.vocabulary, a.n_ctx),
                                   .attention_layers = std::ranges::max(heads_).layer + 1};
    focus_ = Context::position_in(request.prompt, options.key ? options.key : options.query);
    if (!options.through.empty()) through_ = parse_head(options.through, a);
    run_ = context.run(checkpoint, request);
  }

  void report() {
    Provenance provenance = run_->provenance;
    provenance.folded = pattern_options().folded;
    if (context_.writes(".safetensors")) {
      std::vector<TensorToWrite> tensors;
      tensors.reserve(heads_.size());
      for (const HeadId id : heads_) {
        tensors.push_back({id.name(), {run_->length(), run_->length()}, [this, id] {
                             return pattern(id).values;
                           }});
      }
      context_.write_tensors(tensors, provenance);
    } else if (context_.writes()) {
      context_.write_figure(figure());
    }
    context_.print(provenance, [this] { return json(); }, [this] { return text(); });
  }

 private:
  PatternOptions pattern_options() const {
    return {options_.value_weighted    ? Weighting::Value
            : options_.output_weighted ? Weighting::Output
                                       : Weighting::Raw,
            !context_.arguments().raw_weights};
  }

  // One at a time: all the patterns of a long text would not fit in memory.
  HeadPattern pattern(HeadId id) const {
    return std::move(
        attention_patterns(*run_, {{id}, pattern_options(), 0, through_}).heads.front());
  }

  ui::FigurePtr figure() const {
    const Architecture& a = run_->model->architecture;
    const bool grid = options_.heads.empty();
    const PatternsRequest request{heads_, pattern_options(), grid ? thumbnail_side(a) : 0,
                                  through_};
    const auto patterns = std::make_shared<const ui::RunPatterns>(
        ui::RunPatterns{attention_patterns(*run_, request, context_.task()), run_});
    const auto curve =
        options_.square_root ? ui::ColorScale::Curve::SquareRoot : ui::ColorScale::Curve::Linear;
    if (grid) return ui::pattern_grid(patterns, curve);
    if (!options_.draws_text() || options_.figure == "pattern")
      return ui::pattern_heatmap(patterns, 0, curve);
    using Direction = ui::AttentionText::Direction;
    const auto isolated =
        options_.isolate.empty() ? std::nullopt : std::optional(parse_head(options_.isolate, a));
    ui::AttentionText view{focus_, options_.key ? Direction::Incoming : Direction::Outgoing,
                           isolated, curve};
    for (const std::string& color : options_.colors) view.colors.push_back(*parse_index(color));
    return ui::attention_text(std::make_shared<ui::TokenFlow>(run_), patterns, view);
  }

  static Index strongest_key(const HeadPattern& of, Index query) {
    const auto row = std::span(of.values).subspan(query * of.side, query + 1);
    return std::ranges::max_element(row) - row.begin();
  }

  Index summary_query() const { return options_.key ? run_->length() - 1 : focus_; }

  Json json() const {
    const Index n = run_->length();
    Json out{{"ids", run_->prompt.ids},
             {"weighting", key_of(pattern_options().weighting)},
             {"query", summary_query()}};
    for (Index i = 0; i < n; ++i) out["tokens"].push_back(escape_invalid_utf8(run_->token_text(i)));
    for (const HeadId id : heads_) {
      const HeadPattern own = pattern(id);
      const Index key = strongest_key(own, summary_query());
      Json entry{{"head", id.name()},
                 {"strongest_key", key},
                 {"attention", tidy(own.at(summary_query(), key))}};
      if (!options_.heads.empty()) {
        Json rows = Json::array();
        for (Index query = 0; query < n; ++query)
          rows.push_back(tidy(std::span(own.values).subspan(query * n, n)));
        if (heads_.size() > 1) entry["pattern"] = rows;
        if (id == heads_.front()) out["pattern"] = std::move(rows);
      }
      out["heads"].push_back(std::move(entry));
    }
    return out;
  }

  // Each query's strongest key for a chosen head; otherwise one query's in every head.
  std::string text() const {
    std::string out =
        fmt::format("{:<7}{:<26}{:<26}{}\n", "head", "query", "strongest key", "attention");
    const bool one_query = options_.heads.empty() || options_.query;
    for (const HeadId id : heads_) {
      const HeadPattern own = pattern(id);
      for (Index query = 0; query < own.side; ++query) {
        if (one_query && query != summary_query()) continue;
        const Index key = strongest_key(own, query);
        out +=
            fmt::format("{:<7}{:<25} {:<25} {:.4f}\n", id.name(), run_->named(query).toStdString(),
                        run_->named(key).toStdString(), own.at(query, key));
      }
    }
    return out;
  }

  Context& context_;
  const AttentionOptions& options_;
  std::vector<HeadId> heads_;
  std::optional<HeadId> through_;
  Index focus_ = 0;
  ui::RunPtr run_;
};

}  // namespace

Command attention_command() {
  const auto o = std::make_shared<AttentionOptions>();
  return {
      .name = "attention",
      .summary = "Attention patterns on a text",
      .reads_text = true,
      .outputs = {"svg", "pdf", "png", "csv", "safetensors"},
      .options =
          {{"--head", "L.H", "A head; repeat it to overlay several (default: all, as a grid)",
            &o->heads},
           {"--value-weighted", "", "Multiply attention by |v|", &o->value_weighted},
           {"--output-weighted", "", "Multiply attention by |v W_O|", &o->output_weighted},
           {"--figure", "", "What -o draws of the chosen heads", &o->figure, {"pattern", "text"}},
           {"--query", "N", "Shade where this position looks (default: the last)", &o->query},
           {"--key", "N", "Shade who looks at this position", &o->key},
           {"--isolate", "L.H", "Shade only this one of the overlaid heads", &o->isolate},
           {"--head-color",
            "",
            "For each overlaid head in turn",
            &o->colors,
            {"0", "1", "2", "3", "4", "5"}},
           {"--through", "L.H", "An earlier head, to make each a virtual head", &o->through},
           {"--sqrt-scale", "", "Colour by the square root", &o->square_root}},
      .run =
          [o](Context& context) {
            check_usage(*o, context);
            Attention(context, *o).report();
          },
      .intervenes = true};
}

}  // namespace residua::app
