#include "engine/analyses/bigrams.h"
#include "engine/analyses/largest_entries.h"
#include "engine/analyses/positions.h"
#include "engine/analyses/singular.h"
#include "engine/analyses/skip_trigrams.h"
#include "engine/analyses/token_table.h"
#include "ui/charts/plot.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

QString quoted_token(FigureSource& from, TokenId id) { return "“" + from.label(id) + "”"; }

// "L5H1, keys through L4H11, raw embedding"
QString describe(FigureSource& from, const CircuitOptions& circuit) {
  std::string text;
  for (const HeadId id : circuit.heads) text += (text.empty() ? "" : " + ") + id.label();
  if (circuit.keys_through) text += ", keys through " + circuit.keys_through->label();
  if (circuit.values_through) text += ", values through " + circuit.values_through->label();
  if (from.architecture().positions == Positions::Rotary)
    text += ", distance " + std::to_string(circuit.distance);
  return qt(text + ", ") +
         phrase_of(from.weights().resolve(circuit.embedding, circuit.heads[0].layer),
                   from.architecture());
}

Wording qk_title(FigureSource& from, const TrigramOptions& options) {
  const QkBaseline taken = baseline_in_effect(from.weights(), options.request());
  if (taken == QkBaseline::Start)
    return {"QK minus the start token's", "QK less the start token's"};
  return taken == QkBaseline::Mean ? Wording("QK minus the mean key's", "QK less the mean key's")
                                   : Wording("QK");
}

std::vector<TokenId> ids_of(const std::vector<TokenValue>& tokens) {
  std::vector<TokenId> ids(tokens.size());
  std::ranges::transform(tokens, ids.begin(), &TokenValue::id);
  return ids;
}

FigurePtr bug_grid(const SkipTrigramsAnalysis& request, const SkipTrigrams& table,
                   FigureSource& from) {
  SignedHeatmap map{from.token_axis("Destination", ids_of(table.destinations)),
                    from.token_axis({"Output token", "Out"}, ids_of(table.outs)),
                    {},
                    "QK × OV"};
  for (const TokenValue& destination : table.destinations) {
    for (const TokenValue& out : table.outs) map.values.push_back(destination.value * out.value);
  }
  map.counts = request.counts(table, from);
  const QString title = "Skip-trigram bugs of source " +
                        quoted_token(from, request.token(from.vocabulary())) + ": " +
                        describe(from, request.options);
  return signed_heatmap(from.weights_caption(title, "skip-trigram-bugs"), std::move(map));
}

FigurePtr bigram_comparison(const Bigrams& table, FigureSource& from) {
  if (table.observed.empty())
    throw Error("Nothing follows this token in the corpus",
                "Choose another token, or a larger corpus");
  PlotSeries series{"Next tokens", PlotSeries::Style::Points};
  for (const ObservedBigram& pair : table.observed)
    series.points.push_back({pair.log_prob,
                             pair.logit,
                             from.label(pair.next),
                             {.token = pair.next},
                             NAN,
                             series.points.size() < 6});
  return plot_figure(from.weights_caption(
                         "Direct path against corpus bigrams, r = " + decimal(table.correlation, 2),
                         "bigrams-corpus"),
                     {"Log-probability in the corpus", "Logit on the direct path", {series}});
}

}  // namespace

template <>
FigurePtr draw_figure(const SkipTrigramsAnalysis& request, const SkipTrigrams& table,
                      FigureSource& from) {
  if (request.figure == SkipTrigramsAnalysis::Figure::Bugs) return bug_grid(request, table, from);
  const Side side = request.side();
  const TokenId token = request.token(from.vocabulary());
  const QString source =
      quoted_token(from, side == Side::Source ? token : table.sources.front().id);
  const Wording qk = concatenated({" (", qk_title(from, request.options), ")"});
  std::vector<RankedList> lists;
  if (side != Side::Source)
    lists.push_back(from.token_list(side == Side::Out
                                        ? Wording("Sources that raise it (OV)")
                                        : concatenated({"Sources that it attends to", qk}),
                                    table.sources));
  if (side != Side::Destination)
    lists.push_back(from.token_list(concatenated({"Destinations that attend to " + source, qk}),
                                    table.destinations));
  if (side != Side::Out)
    lists.push_back(from.token_list(
        concatenated({{"Output tokens", "Outs"}, " that " + source + " raises (OV)"}), table.outs));
  for (RankedList& list : lists) list.has_own_scale = true;
  const QString title = QString("Skip-trigrams of %1 %2: %3")
                            .arg(side == Side::Out ? "output token" : key_of(side),
                                 quoted_token(from, token), describe(from, request.options));
  return ranked_lists(from.weights_caption(title, "skip-trigrams"), std::move(lists), 330);
}

template <>
FigurePtr draw_figure(const LargestEntriesAnalysis& request, const LargestEntries& entries,
                      FigureSource& from) {
  std::vector<RankedList> lists{
      {concatenated({"Source … destination (", qk_title(from, request.options), ")"})},
      {Wording("Source → output token (OV)", "Source → out (OV)")}};
  lists[1].has_own_scale = true;
  const auto add = [&](RankedList& list, Index source, const char* joint, Index other,
                       float value) {
    list.rows.push_back({from.label(source) + joint + from.label(other),
                         value,
                         {.token = static_cast<TokenId>(source)},
                         QString("ids %1, %2").arg(source).arg(other)});
  };
  for (const Entry& entry : entries.qk) add(lists[0], entry.col, " … ", entry.row, entry.value);
  for (const Entry& entry : entries.ov) add(lists[1], entry.row, " → ", entry.col, entry.value);
  return ranked_lists(from.weights_caption("Largest entries: " + describe(from, request.options),
                                           "largest-entries"),
                      std::move(lists), 330);
}

template <>
FigurePtr draw_figure(const TokenTableAnalysis& request, const TokenTableAnalysis::Table& table,
                      FigureSource& from) {
  const bool of_ov = request.matrix == HeadMatrix::Ov;
  const QString title =
      QString(of_ov ? "Full OV" : "Full QK") + " circuit: " + describe(from, request.options);
  return signed_heatmap(
      from.weights_caption(title, "token-table"),
      {from.token_axis(of_ov ? "Source" : "Destination", table.tokens),
       from.token_axis(of_ov ? Wording("Output token", "Out") : Wording("Source"), table.tokens),
       table.values, of_ov ? Wording("OV") : qk_title(from, request.options)});
}

template <>
FigurePtr draw_figure(const BigramsAnalysis& request, const Bigrams& table, FigureSource& from) {
  if (request.figure == BigramsAnalysis::Figure::Corpus) return bigram_comparison(table, from);
  const Embedding embedding =
      request.embedding == Embedding::Auto ? Embedding::Raw : request.embedding;
  const QString title = "Direct path from " + quoted_token(from, request.token(from.vocabulary())) +
                        ", " + phrase_of(embedding, from.architecture());
  return ranked_lists(
      from.weights_caption(title, "bigrams"),
      {from.token_list("Raised", table.raised), from.token_list("Lowered", table.lowered)}, 170);
}

template <>
FigurePtr draw_figure(const PositionsAnalysis& request, const PositionalPreference& preference,
                      FigureSource& from) {
  const QString head = name_of(*request.head);
  if (request.figure == PositionsAnalysis::Figure::Matrix) {
    const QString title = (preference.from_weights ? "Positional QK circuit of "
                                                   : "Attention scores on random tokens: ") +
                          head;
    return signed_heatmap(
        from.weights_caption(title, "positions"),
        {numbered_axis("Query position", preference.side),
         numbered_axis("Key position", preference.side), preference.scores, "Score", 0.98});
  }
  PlotSeries series{"Mean score"};
  for (const float mean : preference.by_offset)
    series.points.push_back({static_cast<double>(series.points.size()), mean});
  return plot_figure(from.weights_caption("Mean attention score by offset: " + head, "offsets"),
                     {{"Offset from key to query", "Positions back"}, "Mean score", {series}});
}

template <>
FigurePtr draw_figure(const SingularAnalysis& request,
                      const std::vector<SingularDirection>& directions, FigureSource& from) {
  const bool of_ov = request.matrix == HeadMatrix::Ov;
  std::vector<RankedList> lists;
  for (Index i = 0; i < std::ssize(directions); ++i) {
    for (const int end : {0, 1}) {
      const QString name = QString("%1%2 ").arg(end == 0 ? "+" : "−").arg(i + 1);
      lists.push_back(from.token_list(name + (of_ov ? "sources" : "destinations") +
                                          ", σ = " + significant(directions[i].value, 3),
                                      directions[i].left[end]));
      lists.push_back(from.token_list(
          concatenated({name, of_ov ? Wording("output tokens", "outs") : Wording("sources")}),
          directions[i].right[end]));
    }
  }
  const QString title =
      QString("Singular vectors of ") + (of_ov ? "OV: " : "QK: ") + describe(from, request.options);
  return ranked_lists(from.weights_caption(title, "singular"), std::move(lists), 185);
}

}  // namespace residua::ui
