#include "engine/train/comparison.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/train/run_folder.h"

namespace residua::train {
namespace {

struct PlannedRun {
  ComparedRun run;
  Recipe recipe;
  std::string name;
};

// The matrices alone, so that an arm's extra norm does not move it along the axis.
Index size_of(const ModelRecipe& m) {
  return m.n_layers * m.d_model * (4 * m.n_heads * m.d_head + 2 * m.d_mlp);
}

// Seed by seed, so that a comparison that is stopped early has every arm.
std::vector<PlannedRun> runs_of(const Recipe& whole) {
  std::vector<PlannedRun> runs;
  for (Index seed = 0; seed < whole.comparison->seeds; ++seed) {
    for (const Index width : whole.comparison->widths) {
      for (const std::string& activation : whole.comparison->activations) {
        Recipe recipe = whole;
        recipe.comparison.reset();
        recipe.seed += seed;
        ModelRecipe& m = recipe.model;
        m.n_heads = m.n_heads * width / m.d_model;
        m.d_mlp = m.d_mlp * width / m.d_model;
        m.d_model = width;
        m.activation = activation;
        if (!activation.starts_with("solu")) m.solu_blocks = 1;
        const ComparedRun run{activation, width, recipe.seed, size_of(m)};
        runs.push_back(
            {run, recipe, fmt::format("{}-width{}-seed{}", activation, width, recipe.seed)});
      }
    }
  }
  return runs;
}

Estimate spread_of(const std::vector<double>& values) {
  const double mean =
      std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  return values.size() < 2 ? Estimate{mean}
                           : Estimate{mean, std::ranges::min(values), std::ranges::max(values)};
}

void summarise(Comparison& comparison) {
  const ComparisonRecipe& plan = *comparison.recipe.comparison;
  std::vector<std::pair<double, double>> points;
  for (const ComparedRun& run : comparison.runs) {
    if (run.activation == plan.activations[0])
      points.emplace_back(run.size, run.log.back().held_out_loss);
  }
  comparison.baseline = PowerLaw::fit(points);
  comparison.arms.clear();
  for (const std::string& activation : plan.activations) {
    for (const Index width : plan.widths) {
      std::vector<double> losses;
      std::vector<double> ratios;
      Index size = 0;
      for (const ComparedRun& run : comparison.runs) {
        if (run.activation != activation || run.width != width) continue;
        size = run.size;
        losses.push_back(run.log.back().held_out_loss);
        ratios.push_back(comparison.baseline.size_at(losses.back()) / static_cast<double>(size));
      }
      if (size > 0)
        comparison.arms.push_back({activation, width, size, spread_of(losses), spread_of(ratios)});
    }
  }
}

}  // namespace

PowerLaw PowerLaw::fit(std::span<const std::pair<double, double>> points) {
  const auto n = static_cast<double>(points.size());
  double mean_x = 0;
  double mean_y = 0;
  for (const auto& [size, loss] : points) {
    mean_x += std::log(size) / n;
    mean_y += std::log(loss) / n;
  }
  double across = 0;
  double along = 0;
  for (const auto& [size, loss] : points) {
    across += (std::log(size) - mean_x) * (std::log(loss) - mean_y);
    along += (std::log(size) - mean_x) * (std::log(size) - mean_x);
  }
  if (along < 1e-12) return {};
  return {std::exp(mean_y - across / along * mean_x), -across / along};
}

double PowerLaw::size_at(double loss) const {
  return exponent > 0 ? std::pow(scale / loss, 1 / exponent) : NAN;
}

Comparison compare(const Recipe& recipe, Dataset& data, const fs::path& folder,
                   const std::shared_ptr<Backend>& backend, const Task& task,
                   const std::function<void(const Comparison&)>& on_run) {
  RunFolder::write_recipe(folder, recipe, data.hash());
  Comparison comparison{recipe};
  const std::vector<PlannedRun> planned = runs_of(recipe);
  for (const PlannedRun& each : planned) {
    Task own = task;
    own.on_progress = [&](const Progress& step) {
      const Index done = std::ssize(comparison.runs);
      if (task.on_progress)
        task.on_progress({fmt::format("Run {} of {}: {}", done + 1, planned.size(), each.name),
                          done * step.total + step.done, std::ssize(planned) * step.total});
    };
    ComparedRun run = each.run;
    try {
      run.log = train(each.recipe, data, folder / each.name, backend, own).log;
    } catch (const Error& error) {
      throw Error(each.name, error.problem(), error.remedy());
    }
    comparison.runs.push_back(std::move(run));
    summarise(comparison);
    if (on_run) on_run(comparison);
  }
  return comparison;
}

Comparison read_comparison(const fs::path& folder) {
  Comparison comparison;
  comparison.recipe = RunFolder::recipe_of(folder);
  if (!comparison.recipe.comparison) throw Error(folder, "it is one run, and not a comparison", "");
  for (PlannedRun& each : runs_of(comparison.recipe)) {
    if (!is_file(folder / each.name / "log.jsonl")) continue;
    each.run.log = read_log(folder / each.name);
    if (each.run.log.back().step == each.recipe.training.steps) comparison.runs.push_back(each.run);
  }
  summarise(comparison);
  return comparison;
}

std::string title_of(const std::string& activation) {
  return replace_all(replace_all(replace_all(activation, "gelu", "GELU"), "solu", "SoLU"), "_ln",
                     "+LN");
}

}  // namespace residua::train
