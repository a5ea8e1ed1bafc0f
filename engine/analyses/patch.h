#pragma once

#include <fmt/format.h>

#include "engine/analyses/request/task_options.h"
#include "engine/core/strings.h"
#include "engine/paths/tasks/patching.h"

namespace residua {

struct PatchAnalysis {
  static constexpr About about{"patch",
                               "Patch activations between a task's clean and corrupt prompts",
                               {.model = true, .task = true}};

  std::optional<PatchSite> site;
  PatchDirection direction = PatchDirection::Denoise;
  std::vector<std::string> receivers;
  bool recompute_mlps = false;
  bool with_mlps = false;
  std::string at;
  Index top = 15;
  CellFigure figure = CellFigure::Map;
  bool estimate = false;

  void parameters(Parameters& p) {
    p("site", site, "What each cell patches (default: head, or with --receiver, path)")
        .on_page(key_of(PatchSite::Head));
    p("direction", direction,
      "denoise takes clean activations into the corrupt run, and noise the reverse");
    p("receiver", receivers,
      "For --site path: a head's input or an MLP; may be repeated (default: the logits)")
        .shown_as("L.H.q|k|v|mlpL")
        .naming_parts();
    p("recompute-mlps", recompute_mlps,
      "For --site path: the MLPs on the way respond to the patch, and other heads do not");
    p("mlps", with_mlps, "For --site head or path: patch each MLP too, as a last column");
    p("at", at, "Patch only these positions, as in END or S2,4-6").shown_as("POSITIONS");
    list_estimate(p, estimate);
    list_top(p, top).presentation();
    list_figure(p, figure);
  }

  bool takes_mlps() const { return site == PatchSite::Head || site == PatchSite::Path; }

  PatchRequest sweep(Session& session) const {
    return {*site,
            direction,
            parse_receivers(join(receivers, ","), session.architecture()),
            recompute_mlps,
            with_mlps,
            positions_given(at, session),
            estimates_for(estimate, session)};
  }

  void resolve(Session& session) {
    site = site.value_or(receivers.empty() && !recompute_mlps ? PatchSite::Head : PatchSite::Path);
    refuse_if(!receivers.empty() && site != PatchSite::Path, "--receiver goes with --site path");
    refuse_if(recompute_mlps && site != PatchSite::Path, "--recompute-mlps goes with --site path");
    refuse_if(with_mlps && !takes_mlps(), "--mlps goes with --site head or path");
    const PatchRequest request = sweep(session);
    PatchGrid::of(request, *session.prompt_task(), session.architecture());
    receivers.clear();
    for (const Component& receiver : request.receivers) receivers.push_back(receiver.name());
  }

  Patching run(Session& session) const {
    return with_warnings(patch(session.model(), session.prompt_task(), sweep(session), session.task,
                               session.on_partial()),
                         session);
  }

  Json to_json(const Patching& result, Session& session) const {
    std::vector<float> errors;
    errors.reserve(result.values.cols());
    for (Index cell = 0; cell < result.values.cols(); ++cell)
      errors.push_back(result.effect(cell).error);
    Json out = measurement_json(result.measured, session);
    out.update({{"site", key_of(*site)},
                {"direction", key_of(direction)},
                {"pairs", result.measured.size()},
                {"effects", tidy_rows(result.effects(), result.grid.cols)},
                {"standard_errors", tidy_rows(errors, result.grid.cols)}});
    if (estimate) out["estimate"] = true;
    if (!result.grid.positions.empty()) out["columns"] = result.grid.positions;
    return out;
  }

  std::string to_terminal(const Patching& result, Session& session) const {
    const Index n_heads = session.architecture().n_heads;
    const PatchGrid& grid = result.grid;
    TextTable table{
        fmt::format("Site {}{}{}, {}: {} clean, {} corrupt\n", key_of(*site),
                    direction == PatchDirection::Noise ? ", noising" : "",
                    estimate ? ", estimated" : "", key_of(session.prompt_task()->metric),
                    mean_text(average(result.measured.clean)),
                    mean_text(average(result.measured.corrupt))),
        {{is_by_position(*site) ? "pos" : "head"}}};
    for (Index col = 0; col < grid.cols; ++col)
      table.rows[0].push_back(!grid.positions.empty()          ? grid.positions[col]
                              : takes_mlps() && col == n_heads ? "MLP"
                                                               : std::to_string(col));
    const std::vector<float> effects = result.effects();
    for (Index row = 0; row < grid.rows; ++row) {
      table.rows.push_back({site == PatchSite::HeadByPosition
                                ? HeadId{row / n_heads, row % n_heads}.label()
                                : fmt::format("L{}", row)});
      for (const float effect : std::span(effects).subspan(row * grid.cols, grid.cols))
        table.rows.back().push_back(mean_text({effect}, 3));
    }
    if (result.measured.size() == 1) return to_text(table);
    TextTable largest{fmt::format("The largest effects of {} {}",
                                  direction == PatchDirection::Noise ? "noising" : "denoising",
                                  counted(result.measured.size(), "pair")),
                      {{"row", "column", "effect", "standard error"}}};
    for (const Index cell : largest_in_size(effects, top)) {
      largest.rows.push_back({table.rows[1 + cell / grid.cols][0],
                              table.rows[0][1 + cell % grid.cols], mean_text({effects[cell]}),
                              mean_text({result.effect(cell).error})});
    }
    return to_text(table) + "\n" + to_text(largest);
  }
};

}  // namespace residua
