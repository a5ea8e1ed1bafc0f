#include "engine/paths/selection.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/model/spelling.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

using Components = std::vector<Component>;

bool holds(const Components& list, const Component& one) {
  return std::ranges::find(list, one) != list.end();
}

// What a wildcard or a range stands for.
Components matching(const std::string& pattern, const Architecture& a) {
  const auto among = [](const std::string& part, Index count) {
    return parse_indices(part == "*" ? fmt::format("0-{}", count - 1) : part, count)
        .value_or(std::vector<Index>());
  };
  Components found;
  const std::size_t dot = pattern.find('.');
  if (pattern.starts_with("mlp")) {
    for (const Index layer : among(pattern.substr(3), a.n_layers))
      found.push_back(Component::parse(fmt::format("mlp{}", layer), true, a));
  } else if (dot != pattern.npos) {
    for (const Index layer : among(pattern.substr(0, dot), a.n_layers)) {
      for (const Index head : among(pattern.substr(dot + 1), a.n_heads))
        found.push_back(Component::of({layer, head}));
    }
  }
  if (!found.empty()) return found;
  throw Error("'" + excerpt(pattern) + "' matches nothing in this model",
              fmt::format("Write L9H*, L*H0, L5-8H* or mlp*. It has {} of {} each",
                          counted(a.n_layers, "layer"), counted(a.n_heads, "head")));
}

Components selected_by(const std::string& word, const Architecture& a) {
  if (const std::size_t slash = word.find('/'); slash != word.npos)
    return {Component::of_unit(parse_unit(word.substr(0, slash), word.substr(slash + 1), a))};
  if (word == "all" || word == "*") return matching("*.*", a);
  if (word.find_first_of("*-") != word.npos) return matching(word, a);
  return {word.starts_with("mlp") ? Component::parse(word, true, a)
                                  : Component::of(parse_head(word, a))};
}

// A wildcard stands for each whole layer of heads, and for all the MLPs.
std::vector<std::string> short_names(const Components& chosen, const Architecture& a) {
  std::vector<std::string> names;
  for (const Component& each : chosen) {
    const bool is_mlp = each.kind == Component::Kind::Mlp;
    const Index alike = std::ranges::count_if(chosen, [&](const Component& other) {
      return other.kind == each.kind && (is_mlp || other.layer == each.layer);
    });
    std::string name = each.name();
    if (is_mlp && alike == a.n_layers) name = "mlp*";
    if (each.is_head() && alike == a.n_heads) name = fmt::format("{}.*", each.layer);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace

Components parse_selection(std::string_view text, const Architecture& a) {
  Components chosen;
  bool leaves_out = false;
  const std::vector<std::string> words = split_list(ascii_lower(text), ", \t");
  if (!words.empty() && words.back() == "except")
    throw Error("Nothing follows 'except' in '" + excerpt(text) + "'", "Name what to leave out");
  for (const std::string& word : words) {
    leaves_out = leaves_out || word == "except";
    if (word == "except") continue;
    const Components named = selected_by(name_for_label(word), a);
    if (!leaves_out) {
      std::ranges::copy_if(named, std::back_inserter(chosen),
                           [&](const Component& each) { return !holds(chosen, each); });
    } else if (std::erase_if(chosen, [&](const Component& each) { return holds(named, each); }) ==
               0) {
      throw Error("'" + excerpt(word) + "' is not among what comes before 'except'",
                  "'all' is only the heads. For the MLPs too, write all, mlp* except …");
    }
  }
  if (!chosen.empty()) return chosen;
  throw Error("'" + excerpt(text) + "' selects nothing",
              "Name heads and MLPs, as in L9H9, L10H*, mlp3, or all except L9H9");
}

std::string spell_selection(const Components& chosen, const Architecture& a) {
  Components missing = heads_and_mlps(a, false);
  std::erase_if(missing, [&](const Component& head) { return holds(chosen, head); });
  Components others = chosen;
  std::erase_if(others, std::mem_fn(&Component::is_head));
  std::vector<std::string> kept = short_names(others, a);
  kept.insert(kept.begin(), "all");
  const std::string by_exception =
      join(kept, ",") + (missing.empty() ? "" : " except " + join(short_names(missing, a), ","));
  const std::string by_name = join(short_names(chosen, a), ",");
  return by_exception.size() < by_name.size() ? by_exception : by_name;
}

Components heads_and_mlps(const Architecture& a, bool with_mlps) {
  Components all;
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    for (Index head = 0; head < a.n_heads; ++head) all.push_back(Component::of({layer, head}));
    if (with_mlps && a.mlp != MlpKind::None) all.push_back({Component::Kind::Mlp, layer});
  }
  return all;
}

std::string count_components(const Components& components) {
  std::vector<std::string> counts;
  using enum Component::Kind;
  for (const auto& [kind, noun] :
       {std::pair(HeadOutput, "head"), {Mlp, "MLP"}, {OneUnit, "unit"}}) {
    if (const Index count = std::ranges::count(components, kind, &Component::kind); count > 0)
      counts.push_back(counted(count, noun));
  }
  return counts.empty() ? "nothing" : join(counts, " and ");
}

}  // namespace residua
