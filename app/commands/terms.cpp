#include <nlohmann/json.hpp>

#include "app/json_table.h"
#include "app/weight_command.h"
#include "ui/figures/term_figures.h"

namespace residua::app {
namespace {

struct TermsOptions : WeightOptions {
  std::string split;
  std::optional<Index> window;
};

Json to_json(const Terms& terms) {
  Json out{{"losses", tidy(terms.orders)},
           {"loss", tidy(terms.loss)},
           {"tokens", terms.tokens},
           {"remainder", tidy(terms.orders.back() - terms.loss)}};
  for (std::size_t layer = 0; layer < terms.only_layer.size(); ++layer)
    out["layers"].push_back({{"layer", layer},
                             {"only", tidy(terms.only_layer[layer])},
                             {"without", tidy(terms.without_layer[layer])}});
  for (std::size_t layer = 0; layer < terms.direct_keys.size(); ++layer)
    out["layers"].push_back({{"layer", layer},
                             {"direct_queries", tidy(terms.direct_queries[layer])},
                             {"direct_keys", tidy(terms.direct_keys[layer])}});
  return out;
}

void run_terms(Context& context, TermsOptions o) {
  const Arguments& given = context.arguments();
  if (o.corpus.empty() != (given.text || given.text_file || given.ids))
    throw UsageError("terms needs one of --text, --text-file, --ids and --corpus");
  const Checkpoint checkpoint = context.open();
  const Index n_ctx = checkpoint.architecture().n_ctx;
  TermsRequest request{.interventions = context.interventions(checkpoint)};
  if (o.corpus.empty()) {
    request.prompts = {context.encode(checkpoint.vocabulary, n_ctx)};
  } else {
    o.corpus_tokens = o.corpus_tokens.value_or(ui::kTermTokens);
    request.prompts =
        corpus_prompts(read_named_corpus(context, checkpoint.vocabulary, o),
                       given.no_bos ? std::nullopt : checkpoint.vocabulary.start_token,
                       o.window.value_or(std::min(ui::kTermWindow, n_ctx)), *o.corpus_tokens);
  }
  const auto model = context.load(checkpoint);
  const ui::TermSplit split = choice(ui::kTermSplits, o.split, ui::TermSplit::Order);
  const ui::Compared<Terms> terms = ui::compared_terms(model, request, split, context.task());
  Provenance provenance = model->provenance(!given.no_bos);
  provenance.folded = !given.raw_weights;
  request.interventions.record_in(provenance);
  if (context.writes())
    context.write_figure(
        ui::terms_figure(terms, split, {"terms", given.open, provenance}, provenance));
  Json result = to_json(terms.now);
  if (terms.before) result["losses_before"] = tidy(terms.before->orders);
  context.print(
      provenance, [&] { return result; },
      [&] {
        Json shown = result;
        for (std::size_t order = 0; order < terms.now.orders.size(); ++order) {
          Json& row =
              shown["losses"][order] = {{"heads", order}, {"loss", tidy(terms.now.orders[order])}};
          if (terms.before) row["loss_before"] = tidy(terms.before->orders[order]);
        }
        shown.erase("losses_before");
        return to_tables(shown);
      });
}

}  // namespace

Command terms_command() {
  const auto list = [](TermsOptions& o) {
    std::vector<Option> corpus = o.corpus_options();
    corpus.back().help = "Read this much of it (default: 512)";
    return corpus +
           std::vector<Option>{{"--window",
                                "N",
                                "The positions in each of a corpus's prompts (default: 128)",
                                &o.window,
                                {},
                                2},
                               {"--split",
                                "",
                                "Also order 1 by layer, or the Q and K variants",
                                &o.split,
                                {"order", "layer", "qk"}}};
  };
  Command command = weight_command<TermsOptions>(
      "terms", "The loss with paths through at most n heads", list,
      [](Context& context, const TermsOptions& o) { run_terms(context, o); });
  command.reads_text = command.intervenes = command.text_is_optional = true;
  return command;
}

}  // namespace residua::app
