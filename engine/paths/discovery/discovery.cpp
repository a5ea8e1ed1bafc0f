#include "engine/paths/discovery/discovery.h"

#include <algorithm>
#include <set>

namespace residua {

Mean Discovery::faithfulness(Index size) const {
  const auto found = std::ranges::find(sizes, size);
  return found == sizes.end() ? Mean{} : faithfulness_of(sets, found - sizes.begin());
}

Index Discovery::circuit_size() const {
  const auto found = std::ranges::find_if(
      sizes, [&](Index size) { return faithfulness(size).value >= kFaithful; });
  return found != sizes.end() ? *found : sizes.empty() ? scored->space.size() : sizes.back();
}

std::vector<Index> curve_sizes(Index edges) {
  std::set<Index> sizes;
  for (const Index per_thousand : {1, 2, 5, 10, 20, 50, 100, 200, 500, 1000})
    sizes.insert(std::max<Index>((edges * per_thousand + 500) / 1000, 1));
  return {sizes.begin(), sizes.end()};
}

Discovery measure_circuits(const Model& model, const PromptTask& prompts,
                           const std::shared_ptr<const EdgeScores>& scored,
                           const std::vector<Index>& sizes, const Task& task,
                           const std::function<void(const Discovery&)>& on_partial) {
  const std::vector<Index> ranked = scored->largest(sizes.back());
  std::vector<EdgeSet> sets;
  for (const Index size : sizes) {
    EdgeSet& set = sets.emplace_back(scored->space.size(), size == scored->space.size());
    for (Index i = 0; i < std::min(size, std::ssize(ranked)); ++i) set[ranked[i]] = true;
  }
  const auto show = [&](const Sweep& so_far) {
    if (on_partial) on_partial({scored, sizes, so_far});
  };
  return {scored, sizes, run_edge_sets(model, prompts, sets, &scored->measured, task, show)};
}

std::vector<Component> members_of(const EdgeSpace& space, std::span<const Index> edges) {
  std::set<Index> numbers;
  for (const Index number : edges) {
    const StreamEdge edge = space.edge(number);
    numbers.insert(space.writer_number(edge.from));
    if (edge.to.kind != Component::Kind::Unembed)
      numbers.insert(space.writer_number(owner_of(edge.to)));
  }
  numbers.erase(0);
  std::vector<Component> members;
  members.reserve(numbers.size());
  for (const Index number : numbers) members.push_back(space.writers()[number]);
  return members;
}

std::vector<Index> backbone_of(const EdgeSpace& space, std::span<const Index> edges, Index count) {
  // A node is the number of its writer, with the logits last. An edge is its rank.
  const Index logits = std::ssize(space.writers());
  std::vector<std::pair<Index, Index>> ends;
  std::vector<std::vector<Index>> entering(logits + 1);
  for (const Index number : edges) {
    const StreamEdge edge = space.edge(number);
    const Index to =
        edge.to.kind == Component::Kind::Unembed ? logits : space.writer_number(owner_of(edge.to));
    entering[to].push_back(std::ssize(ends));
    ends.emplace_back(space.writer_number(edge.from), to);
  }
  std::set<Index> nodes{logits};
  std::set<Index> fed;
  std::set<Index> reachable(entering[logits].begin(), entering[logits].end());
  std::vector<Index> chosen;
  const auto grow = [&](Index limit, const auto& is_wanted) {
    for (auto next = std::ranges::find_if(reachable, is_wanted);
         next != reachable.end() && std::ssize(chosen) < limit;
         next = std::ranges::find_if(reachable, is_wanted)) {
      const auto [from, to] = ends[*next];
      chosen.push_back(edges[*next]);
      reachable.erase(next);
      fed.insert(to);
      if (nodes.insert(from).second) reachable.insert(entering[from].begin(), entering[from].end());
    }
  };
  const auto any = [](Index) { return true; };
  const auto is_inside = [&](Index rank) { return nodes.contains(ends[rank].first); };
  grow(count - count / 3, any);
  grow(count, [&](Index rank) { return is_inside(rank) && !fed.contains(ends[rank].second); });
  grow(count, is_inside);
  grow(count, any);
  return chosen;
}

}  // namespace residua
