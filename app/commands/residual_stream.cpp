#include <nlohmann/json.hpp>

#include "app/weight_command.h"
#include "ui/figures/stream_figures.h"

namespace residua::app {
namespace {

struct ResidualStreamOptions : WeightOptions {
  std::string from;
  std::string to;
};

void run_virtual_weights(Context& context, const ResidualStreamOptions& o) {
  if (o.from.empty() || o.to.empty()) throw UsageError("virtual-weights needs --from and --to");
  const WeightRun run(context, o);
  const Architecture& a = run.model().architecture();
  const Index top = o.top.value_or(10);
  const VirtualWeights weights = virtual_weights(run.model(), Component::parse(o.from, true, a),
                                                 Component::parse(o.to, false, a), top, run.task());
  const auto list = [](const std::vector<Entry>& entries) {
    Json all = Json::array();
    for (const Entry& entry : entries)
      all.push_back({{"row", entry.row}, {"column", entry.col}, {"value", tidy(entry.value)}});
    return all;
  };
  run.report({{"shape", to_text(Shape{weights.rows, weights.cols})},
              {"norm", weights.norm},
              {"relative_norm", weights.score},
              {"highest", list(weights.highest)},
              {"lowest", list(weights.lowest)}},
             [&] {
               return o.figure == "matrix" ? ui::virtual_weight_heatmap(run.source, weights)
                                           : ui::virtual_weight_lists(run.source, weights, top);
             });
}

void run_spectra(Context& context, const ResidualStreamOptions& o) {
  const WeightRun run(context, o);
  const StreamSpectra spectra = stream_spectra(run.model(), run.task());
  Json ranks = Json::array();
  for (std::size_t i = 0; i < spectra.embedding.size(); ++i) {
    ranks.push_back({{"embedding", tidy(spectra.embedding[i])},
                     {"unembedding", tidy(spectra.unembedding[i])},
                     {"embedding_share", tidy(spectra.embedding_share[i])},
                     {"unembedding_share", tidy(spectra.unembedding_share[i])}});
  }
  run.report({{"ranks", ranks}}, [&] {
    return (o.figure == "joint" ? ui::joint_pca_plot : ui::singular_value_plot)(run.source,
                                                                                spectra);
  });
}

void run_clean_up(Context& context, const ResidualStreamOptions& o) {
  const WeightRun run(context, o);
  const Index top = o.top.value_or(10);
  const CleanUp found = clean_up(run.model(), top, run.source.seed, run.task());
  Json result{{"neurons", Json::array()}, {"heads", Json::array()}};
  for (const Entry& neuron : found.neurons)
    result["neurons"].push_back(
        {{"neuron", HeadId{neuron.row, neuron.col}.name()}, {"cosine", tidy(neuron.value)}});
  for (const CleanUpHead& each : found.heads) {
    result["heads"].push_back({{"head", each.head.name()},
                               {"positivity", tidy(each.positivity)},
                               {"self_attention", tidy(each.self_attention)}});
  }
  run.report(result, [&] { return ui::clean_up_lists(run.source, found, top); });
}

}  // namespace

std::vector<Command> residual_stream_commands() {
  using List = std::vector<Option>;
  const auto pair_list = [](ResidualStreamOptions& o) {
    return List{{"--from", "WRITER", "embed, pos, 5.1, mlp3 or mlp3.100", &o.from},
                {"--to", "READER", "5.1.q, 5.1.k, 5.1.v, mlp3, mlp3.100 or unembed", &o.to},
                o.top_option(),
                o.figure_option({"entries", "matrix"})};
  };
  return {weight_command<ResidualStreamOptions>("virtual-weights",
                                                "The weights between a writer and a later reader",
                                                pair_list, run_virtual_weights),
          weight_command<ResidualStreamOptions>(
              "stream-spectra", "Spectra of the embedding and the unembedding",
              [](ResidualStreamOptions& o) { return List{o.figure_option({"spectra", "joint"})}; },
              run_spectra),
          weight_command<ResidualStreamOptions>(
              "clean-up", "Neurons and heads that may erase what they read",
              [](ResidualStreamOptions& o) { return List{o.top_option()}; }, run_clean_up)};
}

}  // namespace residua::app
