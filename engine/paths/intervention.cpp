#include "engine/paths/intervention.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/paths/selection.h"

namespace residua {
namespace {

using Kind = Intervention::Kind;

// Up to this many interventions that are alike are each spelled by themselves.
constexpr std::size_t kMostSpelledApart = 5;

std::vector<HeadId> selected_heads(const std::string& text, const Architecture& a) {
  std::vector<HeadId> heads;
  for (const Component& each : parse_selection(text, a))
    heads.push_back(each.is_head() ? each.head() : parse_head(each.name(), a));
  return heads;
}

// A wildcard leaves out the pairs of heads that are in the wrong order.
std::vector<Edge> parse_edges(const std::string& text, const Architecture& a) {
  const std::size_t colon = text.find(':');
  const std::string reader = colon == text.npos ? "" : text.substr(colon + 1);
  for (const HeadInput input : kHeadInputs) {
    if (!reader.ends_with(std::string(".") + key_of(input))) continue;
    std::vector<Edge> edges;
    for (const HeadId from : selected_heads(text.substr(0, colon), a)) {
      for (const HeadId to : selected_heads(reader.substr(0, reader.size() - 2), a))
        edges.push_back({from, to, input});
    }
    const Edge first = edges.front();
    std::erase_if(edges, [](const Edge& edge) { return edge.from.layer >= edge.to.layer; });
    if (edges.empty()) first.check();
    return edges;
  }
  throw Error("'" + excerpt(text) + "' is not an edge",
              "Name a head and a later head's q, k or v, as in cut:L4H11:L5H1.k");
}

std::string spelled_with(const Intervention& each, const std::string& what) {
  const PositionList at = each.position_list();
  return fmt::format("{}:{}{}", key_of(each.kind), what, at.empty() ? "" : "@" + at.spelling());
}

}  // namespace

void Edge::check() const {
  if (from.layer < to.layer) return;
  throw Error(fmt::format("Head {} cannot read head {}, which is not in an earlier layer",
                          to.label(), from.label()),
              "An edge runs from an earlier layer to a later one");
}

std::vector<Intervention> Intervention::parse_several(const std::string& text,
                                                      const Architecture& a) {
  const std::size_t colon = text.find(':');
  const std::size_t at = text.find('@');
  const std::optional<Kind> named = from_key<Kind>(ascii_lower(trimmed(text.substr(0, colon))));
  if (!named || colon == text.npos) {
    throw Error("'" + excerpt(text) + "' is not an intervention",
                "Write zero:L5H1, mean:mlp3@4,7-9, resample:L9N652, zero:SPACE/9.652, freeze:L5H1, "
                "freeze:all or cut:L4H11:L5H1.k");
  }
  Intervention made{*named};
  if (at != text.npos) {
    if (made.kind == Kind::Freeze)
      throw Error("A pattern is frozen whole", "Leave out the positions");
    PositionList list = PositionList::parse(text.substr(at + 1), a.n_ctx);
    made.positions = std::move(list.numbers);
    made.position_names = std::move(list.names);
  }
  const std::string target = ascii_lower(trimmed(text.substr(colon + 1, at - colon - 1)));
  if (made.kind == Kind::Freeze && target == "all") return {made};
  std::vector<Intervention> all;
  if (made.kind == Kind::Cut) {
    for (const std::string& word : split_list(target, ", ")) {
      for (const Edge& edge : parse_edges(word, a)) all.emplace_back(made).edge = edge;
    }
    if (all.empty()) parse_edges(target, a);
  } else if (made.ablates()) {
    for (const Component& each : parse_selection(target, a)) all.emplace_back(made).target = each;
  } else {
    for (const HeadId head : selected_heads(target, a))
      all.emplace_back(made).target = Component::of(head);
  }
  return all;
}

Intervention Intervention::parse(const std::string& text, const Architecture& a) {
  const std::vector<Intervention> all = parse_several(text, a);
  if (all.size() == 1) return all.front();
  throw Error("'" + excerpt(text) + "' is " + counted(std::ssize(all), "intervention"),
              "Name only one here");
}

std::string Intervention::spelling() const {
  return spelled_with(*this, kind == Kind::Cut ? fmt::format("{}:{}.{}", edge.from.name(),
                                                             edge.to.name(), key_of(edge.input))
                             : target          ? target->name()
                                               : "all");
}

Intervention Intervention::placed(const NamedPositions& named, Index length) const try {
  return {kind, target, edge, position_list().in(named, length)};
} catch (const Error& error) {
  throw Error(spelling() + ": " + error.problem(), error.remedy());
}

std::vector<std::vector<Intervention>> alike_in(const std::vector<Intervention>& list) {
  std::vector<std::vector<Intervention>> groups;
  for (const Intervention& each : list) {
    const Intervention* last = groups.empty() ? nullptr : &groups.back().back();
    if (last == nullptr || last->kind != each.kind ||
        last->position_list() != each.position_list() ||
        last->target.has_value() != each.target.has_value())
      groups.emplace_back();
    groups.back().push_back(each);
  }
  return groups;
}

std::vector<std::string> spell_briefly(const std::vector<Intervention>& list,
                                       const Architecture& a) {
  std::vector<std::string> texts;
  for (const std::vector<Intervention>& alike : alike_in(list)) {
    const bool together = alike.size() > kMostSpelledApart && alike.front().target;
    std::vector<Component> targets;
    for (const Intervention& each : alike)
      together ? targets.push_back(*each.target) : texts.push_back(each.spelling());
    if (together) texts.push_back(spelled_with(alike.front(), spell_selection(targets, a)));
  }
  return texts;
}

std::vector<Intervention> parse_interventions(const std::vector<std::string>& texts,
                                              const Architecture& a) {
  std::vector<Intervention> list;
  for (const std::string& text : texts)
    std::ranges::move(Intervention::parse_several(text, a), std::back_inserter(list));
  return list;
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
