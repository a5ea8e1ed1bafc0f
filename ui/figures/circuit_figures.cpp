#include "ui/figures/circuit_figures.h"

#include "engine/core/error.h"
#include "ui/charts/plot.h"

namespace residua::ui {
namespace {

QString quoted_token(const WeightsSource& from, TokenId id) { return "“" + from.label(id) + "”"; }

QString qk_title(const WeightsSource& from, const TrigramRequest& request) {
  constexpr std::array kTitles{"QK less the start token's", "QK less the mean key's", "QK"};
  return kTitles.at(static_cast<int>(baseline_in_effect(*from.model, request)));
}

std::vector<TokenId> ids_of(const std::vector<TokenValue>& tokens) {
  std::vector<TokenId> ids(tokens.size());
  std::ranges::transform(tokens, ids.begin(), &TokenValue::id);
  return ids;
}

CommandLine bigram_command(const WeightsSource& from, TokenId token, Embedding embedding,
                           const Bigrams& table) {
  CommandLine line = from.command("bigrams").option("--top", std::to_string(table.raised.size()));
  if (embedding != Embedding::Auto) line.option("--embedding", key_of(embedding));
  return from.add_token(line, "--token", token);
}

}  // namespace

FigurePtr trigram_lists(const WeightsSource& from, const TrigramRequest& request, Side side,
                        TokenId token, const SkipTrigrams& table) {
  constexpr std::array kOptions{"--source", "--destination", "--out"};
  const QString source =
      quoted_token(from, side == Side::Source ? token : table.sources.front().id);
  const QString qk = " (" + qk_title(from, request) + ")";
  std::vector<RankedList> lists;
  if (side != Side::Source) {
    lists.push_back(from.token_list(
        side == Side::Out ? "Sources that raise it (OV)" : "Sources that it attends to" + qk,
        table.sources));
  }
  if (side != Side::Destination)
    lists.push_back(
        from.token_list("Destinations that attend to " + source + qk, table.destinations));
  if (side != Side::Out)
    lists.push_back(from.token_list("Outs that " + source + " raises (OV)", table.outs));
  CommandLine line = from.command("skip-trigrams", request);
  const char* option = kOptions.at(static_cast<int>(side));
  const QString title =
      QString("Skip-trigrams of %1 %2: %3")
          .arg(QString(option).mid(2), quoted_token(from, token), from.describe(request.circuit));
  return ranked_lists(from.caption(title, "skip-trigrams", from.add_token(line, option, token)),
                      std::move(lists), 330);
}

FigurePtr bug_grid(const WeightsSource& from, const TrigramRequest& request, TokenId source,
                   const SkipTrigrams& table) {
  SignedHeatmap map{from.token_axis("Destination", ids_of(table.destinations)),
                    from.token_axis("Out", ids_of(table.outs)),
                    {},
                    "QK × OV"};
  for (const TokenValue& destination : table.destinations) {
    for (const TokenValue& out : table.outs) map.values.push_back(destination.value * out.value);
  }
  if (from.corpus)
    map.counts = count_trigrams(*from.corpus, source, table, from.model->architecture().n_ctx);
  CommandLine line = from.command("skip-trigrams", request).option("--figure", "bugs");
  const QString title = "Every pair that " + quoted_token(from, source) +
                        " raises: " + from.describe(request.circuit);
  return signed_heatmap(from.caption(title, "skip-trigram-bugs",
                                     from.add_corpus(from.add_token(line, "--source", source))),
                        std::move(map));
}

FigurePtr largest_entry_lists(const WeightsSource& from, const TrigramRequest& request,
                              const LargestEntries& entries) {
  std::vector<RankedList> lists{{"Source … destination (" + qk_title(from, request) + ")"},
                                {"Source → out (OV)"}};
  const auto add = [&](RankedList& list, Index source, const char* joint, Index other,
                       float value) {
    list.rows.push_back({from.label(source) + joint + from.label(other),
                         value,
                         {.token = static_cast<TokenId>(source)},
                         QString("ids %1, %2").arg(source).arg(other)});
  };
  for (const Entry& entry : entries.qk) add(lists[0], entry.col, " … ", entry.row, entry.value);
  for (const Entry& entry : entries.ov) add(lists[1], entry.row, " → ", entry.col, entry.value);
  CommandLine line = from.command("largest-entries", request);
  return ranked_lists(from.caption("Largest entries: " + from.describe(request.circuit),
                                   "largest-entries", from.add_corpus(line)),
                      std::move(lists), 330);
}

FigurePtr token_heatmap(const WeightsSource& from, const TrigramRequest& request, bool of_ov,
                        std::span<const TokenId> tokens, std::vector<float> values) {
  QStringList ids;
  for (const TokenId id : tokens) ids << QString::number(id);
  CommandLine line = from.command("token-table", request)
                         .option("--circuit", of_ov ? "ov" : "qk")
                         .option("--ids", ids.join(' ').toStdString());
  return signed_heatmap(from.caption(QString(of_ov ? "Full OV" : "Full QK") +
                                         " circuit: " + from.describe(request.circuit),
                                     "token-table", line),
                        {from.token_axis(of_ov ? "Source" : "Destination", tokens),
                         from.token_axis(of_ov ? "Out" : "Source", tokens), std::move(values),
                         of_ov ? "OV" : qk_title(from, request)});
}

FigurePtr bigram_lists(const WeightsSource& from, TokenId token, Embedding embedding,
                       const Bigrams& table) {
  const QString vectors = key_of(embedding == Embedding::Auto ? Embedding::Raw : embedding);
  return ranked_lists(
      from.caption("Direct path from " + quoted_token(from, token) + ", " + vectors + " vectors",
                   "bigrams", bigram_command(from, token, embedding, table)),
      {from.token_list("Raised", table.raised), from.token_list("Lowered", table.lowered)}, 170);
}

FigurePtr bigram_comparison(const WeightsSource& from, TokenId token, Embedding embedding,
                            const Bigrams& table) {
  if (table.observed.empty())
    throw Error("Nothing follows this token in the corpus",
                "Choose another token, or a larger corpus");
  PlotSeries series{"Next tokens", PlotSeries::Style::Points};
  for (const ObservedBigram& pair : table.observed) {
    series.points.push_back({pair.log_prob,
                             pair.logit,
                             from.label(pair.next),
                             {.token = pair.next},
                             NAN,
                             series.points.size() < 6});
  }
  CommandLine line = bigram_command(from, token, embedding, table).option("--figure", "corpus");
  return plot_figure(
      from.caption("Against the corpus: correlation " + decimal(table.correlation, 2),
                   "bigrams-corpus", from.add_corpus(line)),
      {"Log-probability in the corpus", "Logit on the direct path", {series}});
}

FigurePtr position_heatmap(const WeightsSource& from, HeadId head,
                           const PositionalPreference& preference) {
  const QString title =
      (preference.from_weights ? "Positions through QK: head " : "Scores on random tokens: head ") +
      qt(head.name());
  return signed_heatmap(
      from.caption(title, "positions",
                   from.command("positions", HeadCircuit{head}).option("--figure", "matrix")),
      {numbered_axis("Query position", preference.side),
       numbered_axis("Key position", preference.side), preference.scores, "Score", 0.98});
}

FigurePtr offset_plot(const WeightsSource& from, HeadId head,
                      const PositionalPreference& preference) {
  PlotSeries series{"Mean score"};
  for (const float mean : preference.by_offset)
    series.points.push_back({static_cast<double>(series.points.size()), mean});
  return plot_figure(from.caption("Mean score by offset: head " + qt(head.name()), "offsets",
                                  from.command("positions", HeadCircuit{head})),
                     {"Positions back", "Mean score", {series}});
}

FigurePtr singular_lists(const WeightsSource& from, const HeadCircuit& circuit, bool of_ov,
                         const std::vector<SingularDirection>& directions) {
  std::vector<RankedList> lists;
  for (Index i = 0; i < std::ssize(directions); ++i) {
    for (const int end : {0, 1}) {
      const QString name = QString("%1%2 ").arg(end == 0 ? "+" : "−").arg(i + 1);
      lists.push_back(from.token_list(name + (of_ov ? "sources" : "destinations") +
                                          ", σ = " + QString::number(directions[i].value, 'g', 3),
                                      directions[i].left[end]));
      lists.push_back(
          from.token_list(name + (of_ov ? "outs" : "sources"), directions[i].right[end]));
    }
  }
  CommandLine line = from.command("singular", circuit).option("--circuit", of_ov ? "ov" : "qk");
  line.option("--directions", std::to_string(directions.size()))
      .option("--top", std::to_string(lists[0].rows.size()));
  return ranked_lists(from.caption(QString("Singular directions of ") + (of_ov ? "OV: " : "QK: ") +
                                       from.describe(circuit),
                                   "singular", line),
                      std::move(lists), 185);
}

}  // namespace residua::ui
