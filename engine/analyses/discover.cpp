#include "engine/analyses/discover.h"

#include <set>

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {

void DiscoverAnalysis::resolve(Session& session) {
  const Index edges = EdgeSpace(session.architecture()).size();
  refuse_if(method == EdgeMethod::CleanGradient && steps != EdgeScoreRequest{}.steps,
            "--steps goes with --method eap-ig");
  if (top) top = std::min(*top, edges);
  curve = top && (curve || figure == Figure::Curve);
  named_groups(session.architecture());
  notes_by_head(session.architecture());
  check_edge_scores(*session.prompt_task(), {method, steps});
}

Discovery DiscoverAnalysis::run(Session& session) const {
  std::vector<Index> sizes = curve_sizes(EdgeSpace(session.architecture()).size());
  // Every point of one curve shares its result.
  if (curve && std::ranges::binary_search(sizes, top))
    return *result_of(DiscoverAnalysis{method, steps}, session);
  if (top && !curve) sizes.clear();
  if (top) sizes.insert(std::ranges::upper_bound(sizes, *top), *top);

  const Model& model = *session.model();
  const PromptTask& task = *session.prompt_task();
  const auto show = [&](const EdgeScores& so_far) {
    if (session.wants_partial())
      session.show_partial(
          std::make_shared<const Discovery>(Discovery{std::make_shared<const EdgeScores>(so_far)}));
  };
  const auto scored = std::make_shared<const EdgeScores>(
      score_edges(model, task, {method, steps}, session.task, show));
  session.warn_about(scored->measured);
  return measure_circuits(model, task, scored, sizes, session.task, session.on_partial());
}

Provenance DiscoverAnalysis::provenance(const Discovery&, Session& session) const {
  Provenance origin = session.task_provenance();
  origin.folded = false;
  return origin;
}

std::vector<CircuitGroup> DiscoverAnalysis::named_groups(const Architecture& architecture) const {
  const TaskCircuit circuit = TaskCircuit::parse(groups, architecture);
  std::set<std::string> names;
  std::set<std::string> members;
  for (const CircuitGroup& group : circuit.groups) {
    refuse_if(group.name.empty() || !group.at.empty(),
              "a group is a name and some heads or MLPs, as in 'Name movers: L9H9, L9H6'");
    refuse_if(!names.insert(group.name).second,
              "two groups are named '" + excerpt(group.name) + "'");
    for (const Component& each : group.members)
      refuse_if(!members.insert(each.name()).second, each.label() + " is in two groups");
  }
  return circuit.groups;
}

std::map<HeadId, std::string> DiscoverAnalysis::notes_by_head(
    const Architecture& architecture) const {
  std::map<HeadId, std::string> all;
  for (const std::string_view note : notes) {
    const std::size_t colon = note.find(':');
    refuse_if(colon == note.npos, "a note is a head and some words, as in 'L9H9: name mover'");
    all[parse_head(trimmed(note.substr(0, colon)), architecture)] = trimmed(note.substr(colon + 1));
  }
  return all;
}

Json DiscoverAnalysis::to_json(const Discovery& found, Session& session) const {
  const EdgeScores& scored = *found.scored;
  const Index size = size_in(found);
  Json out = measurement_json(scored.measured, session);
  out.update({{"method", key_of(method)},
              {"steps", method == EdgeMethod::CleanGradient ? Json() : Json(steps)},
              {"n_edges", scored.space.size()},
              {"top", size},
              {"faithfulness", tidy(found.faithfulness(size).value)},
              {"faithfulness_standard_error", tidy(found.faithfulness(size).error)}});
  for (const char* list : {"curve", "members", "groups", "edges"}) out[list] = Json::array();
  for (const Index each : found.sizes) {
    const Mean metric = found.sets.values.mean(std::ssize(out["curve"]));
    out["curve"].push_back({{"edges", each},
                            {"after", tidy(metric.value)},
                            {"faithfulness", tidy(found.faithfulness(each).value)},
                            {"standard_error", tidy(found.faithfulness(each).error)}});
  }
  const auto names_of = [](const std::vector<Component>& members) {
    Json names = Json::array();
    for (const Component& each : members) names.push_back(each.name());
    return names;
  };
  for (const CircuitGroup& group : named_groups(session.architecture()))
    out["groups"].push_back({{"name", group.name}, {"members", names_of(group.members)}});
  const std::vector<Index> edges = scored.largest(size);
  out["members"] = names_of(members_of(scored.space, edges));
  Json& list = out["edges"];
  for (const Index number : edges) {
    const StreamEdge edge = scored.space.edge(number);
    list.push_back({{"from", end_name(edge.from)},
                    {"to", end_name(edge.to)},
                    {"score", tidy(scored.scores[number])}});
  }
  return out;
}

std::string DiscoverAnalysis::to_terminal(const Discovery& found, Session& session) const {
  const EdgeScores& scored = *found.scored;
  const Index size = size_in(found);
  TextTable sets{fmt::format("The largest of {} by {}, really run",
                             counted(scored.space.size(), "edge"), label_of(method)),
                 {{"edges", "faithfulness", "standard error", ""}}};
  for (const Index each : found.sizes) {
    const Mean faithfulness = found.faithfulness(each);
    sets.rows.push_back({grouped(each), mean_text({faithfulness.value}),
                         mean_text({faithfulness.error}),
                         each == size && found.sizes.size() > 1 ? "the circuit" : ""});
  }
  TextTable edges{fmt::format("The circuit's largest edges ({} of {})",
                              grouped(std::min(size, shown)), grouped(size)),
                  {{"from", "to", "score"}}};
  for (const Index number : scored.largest(std::min(size, shown))) {
    const StreamEdge edge = scored.space.edge(number);
    edges.rows.push_back(
        {end_label(edge.from), end_label(edge.to), mean_text({scored.scores[number]})});
  }
  return measurement_text(scored.measured, session) + "\n" + to_text(sets) + "\n" + to_text(edges);
}

}  // namespace residua
