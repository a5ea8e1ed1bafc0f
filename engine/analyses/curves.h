#pragma once

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/bundled.h"
#include "engine/train/comparison.h"
#include "engine/train/run_folder.h"

namespace residua {

struct CurvesAnalysis {
  static constexpr About about{"curves", "Draw the logs of training runs, or of a comparison",
                               kReadsFiles};

  enum class Figure { Curves, Losses, Sizes };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>(
        {{Curves, "curves", "Loss curves, one for each arm and width"},
         {Losses, "losses", "Loss by size"},
         {Sizes, "sizes", "Equivalent size"}});
  }

  /// A log for each run, or else a comparison.
  struct Logs {
    std::vector<train::Log> logs;
    std::optional<train::Comparison> comparison;
  };

  std::vector<std::string> runs;
  std::optional<HeadScore> score;
  std::optional<Figure> figure;
  std::optional<train::NeuronMeasure> neurons;

  void parameters(Parameters& p) {
    p("run", runs, "Folders that train wrote, or bundled models").argument("RUN").input();
    p("score", score, "A head score to draw").presentation();
    p("neurons", neurons, "A measure of each layer's neurons to draw").presentation();
    p("figure", figure, "Of a comparison").presentation();
  }

  bool is_comparison() const {
    return train::RunFolder::is_run(runs[0]) && train::RunFolder::recipe_of(runs[0]).comparison;
  }

  /// The steps after which the first run's rows doubled in length, if its recipe is known.
  std::vector<Index> doubling_steps() const {
    const bool is_bundled = !is_folder(runs[0]) && bundled_model(runs[0]);
    if (!is_bundled && !train::RunFolder::is_run(runs[0])) return {};
    const train::Recipe recipe = is_bundled ? train::read_recipe(recipe_path(runs[0]))
                                            : train::RunFolder::recipe_of(runs[0]);
    return recipe.training.doubling_steps(recipe.model.n_ctx);
  }

  void resolve(Session&) {
    const bool compares = is_comparison();
    refuse_if(compares && (runs.size() > 1 || score || neurons),
              "a comparison is drawn by itself, with --figure");
    refuse_if(!compares && figure, "--figure is for a comparison's folder");
    refuse_if(score && runs.size() > 1, "--score is for one run");
    refuse_if(neurons && (runs.size() > 1 || score), "--neurons is for one run, with no --score");
    if (compares) figure = figure.value_or(Figure::Curves);
  }

  Logs run(Session&) const {
    Logs all;
    if (is_comparison()) return {{}, train::read_comparison(runs[0])};
    for (const std::string& name : runs)
      all.logs.push_back(
          train::read_log(is_folder(name) ? fs::path(name) : bundled_model(name).value_or(name)));
    return all;
  }

  Provenance provenance(const Logs& all, Session&) const {
    return {.model = runs[0],
            .seed = all.comparison ? std::optional(all.comparison->recipe.seed) : std::nullopt};
  }

  Json to_json(const Logs& all, Session&) const {
    Json rows = Json::array();
    for (std::size_t i = 0; i < all.logs.size(); ++i) {
      for (const train::LogEntry& entry : all.logs[i]) {
        rows.push_back({{"run", runs[i]},
                        {"step", entry.step},
                        {"loss", entry.loss},
                        {"held_out_loss", entry.held_out_loss}});
        if (neurons) rows.back()["by_layer"] = tidy(entry.neurons.at(static_cast<int>(*neurons)));
      }
    }
    if (!all.comparison) return {{"log", rows}};
    for (const train::ComparedArm& arm : all.comparison->arms) {
      rows.push_back({{"activation", arm.activation},
                      {"width", arm.width},
                      {"size", arm.size},
                      {"loss", arm.loss.value},
                      {"loss_least", arm.loss.low},
                      {"loss_most", arm.loss.high},
                      {"equivalent_size", arm.equivalent_size.value},
                      {"size_least", arm.equivalent_size.low},
                      {"size_most", arm.equivalent_size.high}});
    }
    return {{"runs", all.comparison->runs.size()},
            {"exponent", all.comparison->baseline.exponent},
            {"arms", rows}};
  }
};

}  // namespace residua
