#include "ui/state/navigator.h"

#include <algorithm>

#include "engine/units/spaces/registry.h"

namespace residua::ui {

void Place::select(HeadId id) {
  virtual_head = virtual_head && id == head;
  if (!head) heads = {id};
  if (std::ranges::count(heads, id) == 0) std::ranges::replace(heads, *head, id);
  head = id;
}

void Place::toggle(HeadId id) {
  isolated = false;
  if (std::ranges::count(heads, id) > 0) {
    if (heads.size() > 1) std::erase(heads, id);
    if (head == id) head = heads.back();
    return;
  }
  if (std::ssize(heads) == Theme::kSeriesCount) heads.erase(heads.begin());
  heads.push_back(id);
  head = id;
}

void Place::select_unit(const Unit& unit) {
  if (unit.space == kHeadSpace) return select({unit.layer, unit.index});
  neuron = base_of(unit);
}

std::optional<Unit> Place::unit_in(const std::string& space) const {
  if (space == kHeadSpace && head) return Unit{space, head->layer, head->head};
  if (neuron && neuron->space == base_of(space)) return Unit{space, neuron->layer, neuron->index};
  return std::nullopt;
}

void Navigator::go(const Place& place) {
  if (place == this->place()) return;
  stepping_ = false;
  history_.places.resize(++history_.index);
  history_.places.push_back(place);
  announce();
}

void Navigator::go_to(Page page) {
  Place next = place();
  next.page = page;
  go(next);
}

void Navigator::amend(const Place& place) {
  if (place == this->place()) return;
  history_.places[history_.index] = place;
  announce();
}

void Navigator::select_by_default(HeadId id) {
  const bool moves = !place().head;
  for (Place& each : history_.places) {
    if (!each.head) each.select(id);
  }
  if (moves) announce();
}

void Navigator::pick(const Target& target, Gesture gesture) {
  Place next = place();
  if (target.head) gesture == Gesture::Add ? next.toggle(*target.head) : next.select(*target.head);
  if (target.head && gesture == Gesture::Open) {
    next.page = Page::Attention;
    next.attention_tab = AttentionTab::OneHead;
  }
  if (target.head || target.mlp) next.mlp = target.mlp;
  if (target.partner) next.partner = target.partner;
  if (target.neuron) {
    next.page = Page::Neurons;
    next.select_unit(*target.neuron);
  }
  if (target.token && gesture == Gesture::Open) {
    next.page = Page::Circuits;
    next.token = target.token;
  }
  if (target.query || target.key) {
    next.query = target.query;
    next.key = target.key;
  }
  if (next == place()) return;
  // A walk with the arrow keys is one step of the history.
  stepping_&& gesture == Gesture::Step ? amend(next) : go(next);
  stepping_ = gesture == Gesture::Step;
}

void Navigator::back() {
  if (!can_go_back()) return;
  stepping_ = false;
  // It is copied, since undoing the jump replaces the history.
  if (history_.index == 0) return std::function(history_.undo_jump)();
  --history_.index;
  announce();
}

void Navigator::forward() {
  if (!can_go_forward()) return;
  stepping_ = false;
  ++history_.index;
  announce();
}

void Navigator::set_history(History history) {
  history_ = std::move(history);
  stepping_ = false;
  announce();
}

void Navigator::restart(const std::string& weights_hash, const Architecture& architecture) {
  last_places_[std::exchange(weights_hash_, weights_hash)] = place();
  const Place& last = last_places_[weights_hash];
  Place kept{.page = place().page,
             .attention_tab = place().attention_tab,
             .paths_tab = place().paths_tab,
             .neuron = place().neuron,
             .neuron_tab = place().neuron_tab};
  for (const HeadId id : last.heads) {
    if (id.layer < architecture.n_layers && id.head < architecture.n_heads) kept.toggle(id);
  }
  if (last.head && std::ranges::count(kept.heads, *last.head) > 0) kept.head = last.head;
  hover_ = {};
  set_history({{kept}});
}

Index Navigator::color_of(HeadId id) const { return colors_.contains(id) ? colors_.at(id) : 0; }

void Navigator::set_colors(std::map<HeadId, Index> colors) {
  colors_ = std::move(colors);
  announce();
}

// A head with no colour, or with an earlier overlaid head's, takes the least used that is free.
void Navigator::announce() {
  std::array<Index, Theme::kSeriesCount> uses{};
  for (const auto& entry : colors_) ++uses.at(entry.second);
  constexpr Index kTaken = std::numeric_limits<Index>::max();
  std::vector<HeadId> wanting;
  for (const HeadId id : place().heads) {
    if (!colors_.contains(id) || std::exchange(uses.at(colors_[id]), kTaken) == kTaken)
      wanting.push_back(id);
  }
  for (const HeadId id : wanting) {
    colors_[id] = std::ranges::min_element(uses) - uses.begin();
    uses.at(colors_[id]) = kTaken;
  }
  emit moved();
}

void Navigator::set_hover(const Target& target) {
  if (target != std::exchange(hover_, target)) emit hovered();
}

Index Navigator::focus(Index length, bool as_key) const {
  const Place& at = place();
  const auto candidates = as_key ? std::array{hover_.key, hover_.query, at.key, at.query}
                                 : std::array{hover_.query, hover_.key, at.query, at.key};
  for (const std::optional<Index>& position : candidates) {
    if (position && *position < length) return *position;
  }
  return length - 1;
}

}  // namespace residua::ui
