#include "engine/analyses/graph.h"

#include <charconv>
#include <set>

#include <fmt/format.h>

#include "engine/analyses/request/task_options.h"
#include "engine/core/strings.h"
#include "engine/model/spelling.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

constexpr float kLargestFactor = 1000;

float factor_in(std::string_view text) {
  float factor = NAN;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), factor);
  refuse_if(error != std::errc() || end != text.data() + text.size() ||
                !(std::abs(factor) <= kLargestFactor),
            "a group's factor is a number from -1000 to 1000, not '" + excerpt(text) + "'");
  return factor;
}

void add_inflow(const UnitGraph& graph, const Inflow& inflow, const std::string& to, float slope,
                Json& owner, Json& edges) {
  owner.update({{"other_units", tidy(inflow.other_units)}, {"remainder", tidy(inflow.remainder)}});
  if (!graph.errors.empty()) owner["skip"] = tidy(inflow.skip);
  for (const GraphInput& input : inflow.inputs) {
    edges.push_back({{"from", graph.name_of(input)},
                     {"to", to},
                     {"weight", tidy(input.weight)},
                     {"attribution", tidy(input.weight * slope)}});
  }
}

}  // namespace

NodeGroup NodeGroup::parse(const std::string& line, const Architecture& architecture) {
  const std::size_t colon = line.rfind(':');
  NodeGroup group{.name = std::string(trimmed(colon == line.npos ? "" : line.substr(0, colon)))};
  const std::string rest = line.substr(colon + 1);
  const std::size_t star = rest.find('*');
  if (star != rest.npos) group.factor = factor_in(trimmed(std::string_view(rest).substr(star + 1)));
  for (const std::string& name : split_list(rest.substr(0, star), ", "))
    group.members.push_back(UnitAt::parse(name, architecture));
  refuse_if(group.name.empty() || group.members.empty(),
            "a group is a name and some nodes, as in 'Plural: L10N1318@5, L11N627@5'");
  return group;
}

std::string NodeGroup::spelling() const {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const UnitAt& member : members) names.push_back(member.name());
  return name + ": " + join(names, ", ") + (factor == 0 ? "" : fmt::format(" * {}", factor));
}

float NodeGroup::attribution_in(const UnitGraph& graph) const {
  float sum = 0;
  for (const GraphNode& node : graph.nodes) {
    if (std::ranges::count(members, UnitAt(node)) > 0) sum += node.attribution();
  }
  return sum;
}

void GraphAnalysis::resolve(Session& session) {
  check_graph(session.architecture(), space, session.position(target.position));
  session.inputs.prompt.interventions.clear();
  target.resolve(session);
  const Answer logit = target.logit(session);
  refuse_if(logit.versus == logit.token,
            "the answer and the token that it is set against are the same");
  refuse_if(!node.empty() && figure != Figure::Node, "--node goes with --figure node");
  if (is_feature_space(space)) {
    for (std::string& line : groups) {
      const std::size_t start = line.rfind(':') + 1;
      std::vector<std::string> words = split_list(line.substr(start), ", ");
      for (std::string& word : words) word = with_feature_space(word, space);
      line.replace(start, line.npos, join(words, " "));
    }
    if (names_a_feature(node)) node = with_feature_space(node, space);
  }
  const std::vector<NodeGroup> all = named_groups(session);
  std::ranges::transform(all, groups.begin(), &NodeGroup::spelling);
  if (!node.empty() && std::ranges::count(all, node, &NodeGroup::name) == 0)
    node = UnitAt::parse(node, session.architecture()).name();
}

GraphRequest GraphAnalysis::request(Session& session) const {
  return {session.prompt().ids, target.logit(session), space, top};
}

UnitGraph GraphAnalysis::run(Session& session) const {
  return unit_graph(session.model(), request(session), session.task);
}

Provenance GraphAnalysis::provenance(const UnitGraph&, Session& session) const {
  Provenance origin = session.model()->provenance(session.prompt().has_start_token);
  origin.folded = false;
  return origin;
}

std::vector<NodeGroup> GraphAnalysis::named_groups(Session& session) const {
  const Index last = target.logit(session).position;
  std::vector<NodeGroup> all;
  std::set<std::string> names;
  std::set<std::string> members;
  for (const std::string& line : groups) {
    const NodeGroup& group = all.emplace_back(NodeGroup::parse(line, session.architecture()));
    refuse_if(!names.insert(group.name).second,
              "two groups are named '" + excerpt(group.name) + "'");
    for (const UnitAt& member : group.members) {
      refuse_if(!members.insert(member.name()).second, member.name() + " is grouped twice");
      refuse_if(member.unit.space != space &&
                    (is_feature_space(space) || is_feature_space(member.unit.space)),
                fmt::format("this is a graph of {}s, and {} is not one of them",
                            traits_of(space).noun, member.unit.label()));
      refuse_if(member.position > last,
                fmt::format("{} comes after the prediction, which is at position {}", member.name(),
                            last));
    }
  }
  return all;
}

std::vector<ScaledOutcome> GraphAnalysis::outcomes(const std::vector<NodeGroup>& of,
                                                   Session& session) const {
  if (of.empty()) return {};
  return scale_units(session.model(), request(session), {of.begin(), of.end()}, session.task);
}

Json GraphAnalysis::to_json(const UnitGraph& graph, Session& session) const {
  const Vocabulary& vocabulary = session.vocabulary();
  Json out = target.to_json(session);
  out["total"] = tidy(graph.total);
  Json edges = Json::array();
  add_inflow(graph, graph.inflow, "logits", 1, out, edges);
  out["tokens"] = positions_json(vocabulary, session.prompt().ids, graph.tokens);
  for (const auto& [layer, by_position] : graph.errors) {
    for (Index position = 1; position < std::ssize(by_position); ++position)
      out["errors"].push_back(
          {{"layer", layer}, {"position", position}, {"attribution", tidy(by_position[position])}});
  }
  out["nodes"] = Json::array();
  for (const GraphNode& each : graph.nodes) {
    Json own{{"name", Component::of_unit(each.unit).name()},
             {"position", each.position},
             {"activation", tidy(each.activation)},
             {"attribution", tidy(each.attribution())},
             {"effect", tidy(each.effect)}};
    add_inflow(graph, each.inflow, each.name(), each.slope, own, edges);
    out["nodes"].push_back(std::move(own));
  }
  std::stable_sort(edges.begin(), edges.end(), [](const Json& a, const Json& b) {
    return std::abs(a["attribution"].get<double>()) > std::abs(b["attribution"].get<double>());
  });
  out["edges"] = std::move(edges);
  out["groups"] = Json::array();
  const std::vector<NodeGroup> all = named_groups(session);
  for (const ScaledOutcome& outcome : outcomes(all, session)) {
    const NodeGroup& group = all[out["groups"].size()];
    Json members = Json::array();
    for (const UnitAt& member : group.members) members.push_back(member.name());
    out["groups"].push_back({{"name", group.name},
                             {"members", members},
                             {"factor", tidy(group.factor)},
                             {"attribution", tidy(group.attribution_in(graph))},
                             {"total_after", tidy(outcome.total)},
                             {"probability_after", tidy(outcome.probability)},
                             {"likeliest_after", token_json(vocabulary, outcome.likeliest.id)}});
  }
  return out;
}

std::string GraphAnalysis::to_terminal(const UnitGraph& graph, Session& session) const {
  const auto text_of = [&](TokenId id) { return token_label(session.vocabulary().text_of(id)); };
  const auto number = [](float value) { return mean_text({value}); };
  const Answer logit = target.logit(session);
  std::array<float, 3> direct{};
  for (const GraphInput& input : graph.inflow.inputs)
    direct.at(static_cast<int>(input.kind)) += input.weight;
  TextTable parts{fmt::format("The logit of {} minus {}, after position {}", text_of(logit.token),
                              logit.versus ? "that of " + text_of(*logit.versus) : "the mean logit",
                              logit.position),
                  {{"directly from", "value"},
                   {"the nodes", number(direct[0])},
                   {"the tokens", number(direct[1])},
                   {"other units", number(graph.inflow.other_units)},
                   {"biases (the remainder)", number(graph.inflow.remainder)},
                   {"total", number(graph.total)}}};
  if (graph.inflow.skip != 0)
    parts.rows.insert(parts.rows.end() - 2, {"skip connections", number(graph.inflow.skip)});
  if (!graph.errors.empty())
    parts.rows.insert(parts.rows.end() - 2, {"the dictionary's errors", number(direct[2])});
  TextTable nodes{
      "Nodes", {{"name", "position", "token", "activation", "attribution", "lost when ablated"}}};
  for (const GraphNode& each : graph.nodes)
    nodes.rows.push_back({Component::of_unit(each.unit).label(), std::to_string(each.position),
                          text_of(session.prompt().ids[each.position]), number(each.activation),
                          number(each.attribution()), number(each.effect)});
  TextTable scaled{"Groups",
                   {{"name", "factor", "attribution", "estimated total", "measured total",
                     "probability", "likeliest"}}};
  const std::vector<NodeGroup> all = named_groups(session);
  for (const ScaledOutcome& outcome : outcomes(all, session)) {
    const NodeGroup& group = all[scaled.rows.size() - 1];
    scaled.rows.push_back({printable(group.name), fmt::format("{}", group.factor),
                           number(group.attribution_in(graph)),
                           number(graph.total + (group.factor - 1) * group.attribution_in(graph)),
                           number(outcome.total), number(outcome.probability),
                           text_of(outcome.likeliest.id)});
  }
  return to_text(parts) + "\n" + to_text(nodes) + (all.empty() ? "" : "\n" + to_text(scaled));
}

}  // namespace residua
