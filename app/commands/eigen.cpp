#include <nlohmann/json.hpp>

#include "app/weight_command.h"
#include "ui/figures/eigen_figures.h"

namespace residua::app {
namespace {

struct EigenOptions : WeightOptions {
  std::string through;
  bool tests = false;
};

Json to_json(const Spectra& spectra) {
  Json heads = Json::array();
  for (const HeadSpectrum& each : spectra.heads) {
    Json values = Json::array();
    for (const std::complex<double> z : each.eigenvalues)
      values.push_back({tidy(static_cast<float>(z.real())), tidy(static_cast<float>(z.imag()))});
    heads.push_back({{"head", each.head.name()},
                     {"positivity", tidy(static_cast<float>(each.positivity))},
                     {"eigenvalues", values}});
  }
  return {{"heads", heads},
          {"circuit", key_of(spectra.request.circuit)},
          {"embedding", key_of(spectra.request.embedding)}};
}

void report_induction(const Context& context, const WeightRun& run, EigenRequest request) {
  const HeadScores scores =
      score_heads(run.model().model(),
                  {.seed = request.seed, .start_token = !context.arguments().no_bos}, run.task());
  const Spectra ov = head_spectra(run.model(), {Circuit::FullOv, request.embedding}, run.task());
  request.circuit = Circuit::FullQk;
  if (!request.through) request.through = scores.previous_token_head(scores.n_layers - 1);
  const Spectra qk = head_spectra(run.model(), request, run.task());
  Json result = to_json(qk);
  for (std::size_t i = 0; i < qk.heads.size(); ++i) {
    result["heads"][i]["full_ov_positivity"] =
        tidy(static_cast<float>(ov.find(qk.heads[i].head)->positivity));
    result["heads"][i]["induction"] = tidy(scores.of(HeadScore::Induction, qk.heads[i].head));
  }
  result["through"] = request.through->name();
  run.report(result, [&] { return ui::induction_scatter(run.source, qk, ov, scores); });
}

void run_eigen(Context& context, const EigenOptions& o) {
  const std::string figure = !o.figure.empty() ? o.figure : o.heads.empty() ? "grid" : "plane";
  const bool tests = o.tests || figure == "tests";
  if ((tests || figure == "plane") && o.heads.empty()) throw UsageError("that needs --head");
  const Circuit circuit = choice(kCircuits, o.circuit, Circuit::FullOv);
  if (figure == "tests" && circuit != Circuit::FullOv)
    throw UsageError("--figure tests is of --circuit full-ov");
  const WeightRun run(context, o);
  const EigenRequest request{circuit,
                             choice(kEmbeddings, o.embedding, Embedding::Raw),
                             run.head_named(o.through),
                             o.distance.value_or(0),
                             run.head(),
                             run.source.seed};
  if (figure == "induction") return report_induction(context, run, request);

  const Spectra spectra = head_spectra(run.model(), request, run.task());
  Json result = to_json(spectra);
  CopyingTests shares;
  if (tests) {
    shares = copying_tests(
        run.model(),
        {.head = *request.head, .embedding = request.embedding, .values_through = request.through},
        request.seed, run.task());
    result.update({{"sample", shares.sample},
                   {"positive_diagonal", tidy(shares.positive_diagonal)},
                   {"own_top_1", tidy(shares.own_top_1)},
                   {"own_top_5", tidy(shares.own_top_5)}});
  }
  run.report(result, [&] {
    if (figure == "tests") return ui::copying_list(run.source, request, spectra.heads[0], shares);
    if (figure == "plane") return ui::eigen_plane(run.source, spectra, *request.head);
    return figure == "grid" ? ui::eigen_grid(run.source, spectra)
                            : ui::positivity_histogram(run.source, spectra);
  });
}

}  // namespace

Command eigen_command() {
  const auto list = [](EigenOptions& o) -> std::vector<Option> {
    return {{"--circuit", "", "The matrix (default: full-ov)", &o.circuit, {"ov", "full-ov", "qk"}},
            o.head_option(),
            o.embedding_option(),
            o.distance_option(),
            {"--through", "L.H", "Read the keys, or for OV the values, through this earlier head",
             &o.through},
            {"--tests", "", "Add the diagonal and own-top-k tests of copying", &o.tests},
            o.figure_option({"plane", "grid", "histogram", "tests", "induction"})};
  };
  return weight_command<EigenOptions>("eigen", "Eigenvalues of the heads' circuits", list,
                                      run_eigen);
}

}  // namespace residua::app
