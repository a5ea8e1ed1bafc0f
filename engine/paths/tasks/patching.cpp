#include "engine/paths/tasks/patching.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/model/spelling.h"
#include "engine/paths/selection.h"
#include "engine/paths/tasks/patch_cells.h"

namespace residua {
namespace {

// Empty if the rows line up token by token, so that every position can be a column.
std::vector<std::string> column_positions(const PatchRequest& request, const PromptTask& task) {
  const PromptPair& first = task.rows.front();
  std::vector<std::string> names = request.at.names;
  for (const Index number : request.at.numbers) names.push_back(std::to_string(number));
  if (!names.empty()) return names;
  names = task.position_names();
  for (const PromptPair& row : task.rows) {
    const auto lines_up = [&](const std::string& name) {
      return row.position(name) == first.position(name);
    };
    if (std::ranges::all_of(names, lines_up)) continue;
    if (names.size() > 1) return names;
    throw row.fault(fmt::format("This pair has {}, and the first has {}",
                                counted(row.length(), "token"), first.length()),
                    "A sweep by position needs pairs of one length, or named positions; a sweep "
                    "over heads does not");
  }
  return {};
}

}  // namespace

bool is_by_position(PatchSite site) {
  using enum PatchSite;
  return site == Resid || site == AttnOut || site == MlpOut || site == HeadByPosition;
}

std::vector<Component> parse_receivers(const std::string& text, const Architecture& a) {
  std::vector<Component> receivers;
  if (trimmed(ascii_lower(text)) == "logits") return receivers;
  for (const std::string& name : split_list(with_names(ascii_lower(text)), ", ")) {
    const bool is_input =
        name.size() > 2 && (name.ends_with(".q") || name.ends_with(".k") || name.ends_with(".v"));
    if (is_input == name.starts_with("mlp") || (!is_input && name.find('.') != name.npos))
      throw Error("'" + excerpt(name) + "' is not a receiver",
                  "Name heads' inputs or MLPs, as in L9H9.q,L9H6.q,mlp10, or else logits");
    const std::size_t end = name.size() - (is_input ? 2 : 0);
    for (const Component& each : parse_selection(name.substr(0, end), a)) {
      const Component receiver = Component::parse(each.name() + name.substr(end), false, a);
      if (receiver.layer == 0 && (is_input || a.parallel))
        throw Error("No head comes before " + receiver.label(),
                    "Choose a receiver after the first layer");
      if (std::ranges::count(receivers, receiver) == 0) receivers.push_back(receiver);
    }
  }
  return receivers;
}

PatchGrid PatchGrid::of(const PatchRequest& request, const PromptTask& task,
                        const Architecture& a) {
  if (a.n_layers == 0) throw Error("This model has no layers to patch", "");
  if (request.site == PatchSite::MlpOut && a.mlp == MlpKind::None)
    throw Error("This model has no MLPs", "Patch attention's output instead");
  for (const PromptPair& row : task.rows) {
    row.require_difference();
    row.require_positions(request.at);
  }
  if (!is_by_position(request.site))
    return {a.n_layers, a.n_heads + (request.with_mlps && a.mlp != MlpKind::None ? 1 : 0)};
  PatchGrid grid{a.n_layers * (request.site == PatchSite::HeadByPosition ? a.n_heads : 1)};
  grid.positions = column_positions(request, task);
  grid.cols = grid.positions.empty() ? task.rows.front().length() : std::ssize(grid.positions);
  return grid;
}

std::optional<Component> PatchGrid::component_at(Index cell, PatchSite site, Index n_heads) const {
  const Index row = cell / cols;
  if (site == PatchSite::Resid || site == PatchSite::AttnOut) return std::nullopt;
  if (site == PatchSite::HeadByPosition) return Component::of({row / n_heads, row % n_heads});
  if (site == PatchSite::MlpOut || cell % cols == n_heads)
    return Component{Component::Kind::Mlp, row};
  return Component::of({row, cell % cols});
}

Mean Patching::effect(Index cell) const {
  const std::vector<float> patched = values.column(cell);
  return measured.share_of_gap(direction == PatchDirection::Noise
                                   ? differences(measured.clean, patched)
                                   : differences(patched, measured.corrupt));
}

std::vector<float> Patching::effects() const {
  std::vector<float> all(values.cols());
  for (Index cell = 0; cell < values.cols(); ++cell) all[cell] = effect(cell).value;
  return all;
}

Patching patch(const std::shared_ptr<const Model>& model, const TaskPtr& prompts,
               const PatchRequest& request, const Task& task,
               const std::function<void(const Patching&)>& on_partial) {
  const Architecture& a = model->architecture;
  const PatchGrid grid = PatchGrid::of(request, *prompts, a);
  RunNeeds needs{.keep = {.traced = true}, .keeps_corrupt = true, .scores_corrupt = true};
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    if (request.site == PatchSite::AttnOut) needs.keep.sites.push_back({SiteKind::AttnOut, layer});
    if (const Site middle{SiteKind::ResidMid, layer}; request.recompute_mlps && has_site(a, middle))
      needs.keep.sites.push_back(middle);
  }
  const Experiment experiment{model, prompts, {.folded = false}};
  const Estimates estimates = request.direction == PatchDirection::Noise
                                  ? estimates_on_clean_runs(request.estimates, experiment)
                                  : request.estimates;
  TaskRunner runner(experiment, needs);
  const auto make = [&](const RowRuns& row,
                        const SequenceRuns& runs) -> std::unique_ptr<SequenceCells> {
    const Measurement& so_far = runner.measurement();
    if (so_far.rows_done == so_far.size() && so_far.has_no_gap()) {
      throw Error(fmt::format("The clean and corrupt metrics are equal ({:.4f}), so no effect can "
                              "be measured between them",
                              average(so_far.clean).value),
                  "Choose prompts and answers that the model tells apart");
    }
    if (request.site == PatchSite::Path)
      return std::make_unique<PathCells>(request, grid, runner.weights(), row.pair, runs);
    return std::make_unique<ActivationCells>(request, grid, runner.weights(), row.pair, runs);
  };
  const auto show = [&](const Sweep& so_far) {
    if (on_partial) on_partial({so_far, grid, request.direction});
  };
  return {run_sweep(runner, grid.rows * grid.cols, make, "Patching", task, show, estimates), grid,
          request.direction};
}

}  // namespace residua
