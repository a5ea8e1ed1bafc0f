#include "engine/paths/intervention.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

using Kind = Intervention::Kind;

std::vector<Index> parse_positions(std::string_view text, Index n_ctx) {
  if (auto positions = parse_indices(text, n_ctx)) return std::move(*positions);
  throw Error("'" + excerpt(text) + "' is not a list of positions",
              fmt::format("Write them as 4,7-9, from 0 to {}", n_ctx - 1));
}

std::string spell_positions(const std::vector<Index>& positions) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < positions.size(); first = ++last) {
    while (last + 1 < positions.size() && positions[last + 1] == positions[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? '@' : ',', positions[first]);
    if (last > first) text += fmt::format("-{}", positions[last]);
  }
  return text;
}

Edge parse_edge(const std::string& text, const Architecture& a) {
  const std::size_t colon = text.find(':');
  const std::string reader = colon == text.npos ? "" : text.substr(colon + 1);
  for (const HeadInput input : kHeadInputs) {
    if (!reader.ends_with(std::string(".") + key_of(input))) continue;
    const Edge edge{parse_head(text.substr(0, colon), a),
                    parse_head(reader.substr(0, reader.size() - 2), a), input};
    edge.check();
    return edge;
  }
  throw Error("'" + excerpt(text) + "' is not an edge",
              "Name a head and a later head's q, k or v, as in cut:4.11:5.1.k");
}

}  // namespace

void Edge::check() const {
  if (from.layer < to.layer) return;
  throw Error(fmt::format("Head {} cannot read head {}, which is not in an earlier layer",
                          to.name(), from.name()),
              "An edge runs from an earlier layer to a later one");
}

Intervention Intervention::parse(const std::string& text, const Architecture& a) {
  const std::string lower = ascii_lower(trimmed(text));
  const std::size_t colon = lower.find(':');
  const std::size_t at = lower.find('@');
  const std::optional<Kind> named = from_key<Kind>(lower.substr(0, colon));
  if (!named || colon == lower.npos) {
    throw Error("'" + excerpt(text) + "' is not an intervention",
                "Write zero:5.1, mean:mlp3@4,7-9, resample:mlp9.652, zero:SPACE/9.652, freeze:5.1, "
                "freeze:all or cut:4.11:5.1.k");
  }
  Intervention made{*named};
  const std::string target = lower.substr(colon + 1, at - colon - 1);
  if (at != lower.npos) made.positions = parse_positions(lower.substr(at + 1), a.n_ctx);
  if (made.kind == Kind::Cut) {
    made.edge = parse_edge(target, a);
  } else if (const std::size_t slash = target.find('/'); made.ablates() && slash != target.npos) {
    made.target =
        Component::of_unit(parse_unit(target.substr(0, slash), target.substr(slash + 1), a));
  } else if (made.ablates() && target.starts_with("mlp")) {
    made.target = Component::parse(target, true, a);
  } else if (made.ablates() || target != "all") {
    made.target = Component::of(parse_head(target, a));
  }
  if (made.kind == Kind::Freeze && !made.positions.empty())
    throw Error("A pattern is frozen whole", "Leave out the positions");
  return made;
}

std::string Intervention::spelling() const {
  const std::string what = kind == Kind::Cut ? fmt::format("{}:{}.{}", edge.from.name(),
                                                           edge.to.name(), key_of(edge.input))
                           : target          ? target->name()
                                             : "all";
  return fmt::format("{}:{}{}", key_of(kind), what, spell_positions(positions));
}

bool Intervention::reaches(Index position) const {
  return positions.empty() || std::ranges::binary_search(positions, position);
}

bool Interventions::ablates(HeadId head, Index position) const {
  return std::ranges::any_of(list, [&](const Intervention& each) {
    return each.ablates() && each.target == Component::of(head) && each.reaches(position);
  });
}

bool Interventions::freezes(HeadId head) const {
  return std::ranges::any_of(list, [&](const Intervention& each) {
    return each.kind == Kind::Freeze && (!each.target || each.target == Component::of(head));
  });
}

void Interventions::record_in(Provenance& provenance) const {
  for (const Intervention& each : list) {
    provenance.interventions.push_back(each.spelling());
    provenance.folded = folded;
    if (each.kind == Kind::Resample && !reference) provenance.seed = seed;
  }
}

bool Interventions::uses_reference() const {
  return std::ranges::any_of(list, [](const Intervention& each) {
    return each.kind == Kind::Mean || each.kind == Kind::Resample;
  });
}

}  // namespace residua
