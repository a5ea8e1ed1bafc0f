#include "engine/paths/discovery/edge_space.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/model/spelling.h"

namespace residua {

std::string end_name(const Component& end) {
  return end.kind == Component::Kind::Unembed ? "logits" : end.name();
}

std::string end_label(const Component& end) {
  return end.kind == Component::Kind::Unembed ? "logits" : end.label();
}

Component owner_of(const Component& reader) {
  return reader.input() ? Component::of(reader.head()) : reader;
}

StreamEdge StreamEdge::parse(const std::string& from, const std::string& to,
                             const Architecture& a) {
  const EdgeSpace space(a);
  const auto find = [](const std::vector<Component>& ends, const std::string& text,
                       const char* kind, const char* remedy) {
    const std::string name = name_for_label(ascii_lower(trimmed(text)));
    const auto found = std::ranges::find(ends, name, end_name);
    if (found == ends.end())
      throw Error("'" + excerpt(text) + "' is not one of this model's " + kind, remedy);
    return *found;
  };
  const StreamEdge edge{
      find(space.writers(), from, "writers", "Name embed, a head (L0H1) or an MLP (mlp0)"),
      find(space.readers(), to, "readers",
           "Name a head's input (L1H0.q, L1H0.k, L1H0.v), an MLP (mlp1) or logits")};
  if (space.writer_number(edge.from) >= space.feeders(space.reader_number(edge.to)))
    throw Error(end_label(edge.from) + " does not write before " + end_label(edge.to) + " reads",
                "Choose an earlier writer");
  return edge;
}

EdgeSpace::EdgeSpace(const Architecture& a)
    : n_heads_(a.n_heads), n_mlps_(a.mlp == MlpKind::None ? 0 : 1), writers_{Component{}} {
  if (a.n_layers == 0)
    throw Error("This model has no layers, and so no circuit to find",
                "Look at its bigrams instead");
  const auto add_reader = [&](const Component& reader, Index feeding) {
    readers_.push_back(reader);
    first_edges_.push_back(size() + feeding);
  };
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    const Index earlier = std::ssize(writers_);
    for (const HeadInput input : kHeadInputs) {
      for (Index head = 0; head < a.n_heads; ++head)
        add_reader(Component::of_input({layer, head}, input), earlier);
    }
    for (Index head = 0; head < a.n_heads; ++head) writers_.push_back(Component::of({layer, head}));
    if (n_mlps_ == 0) continue;
    add_reader({Component::Kind::Mlp, layer}, a.parallel ? earlier : std::ssize(writers_));
    writers_.push_back(readers_.back());
  }
  add_reader({Component::Kind::Unembed}, std::ssize(writers_));
}

Index EdgeSpace::writer_number(const Component& writer) const {
  if (writer.kind == Component::Kind::Embed) return 0;
  return 1 + writer.layer * (n_heads_ + n_mlps_) + (writer.is_head() ? writer.index : n_heads_);
}

Index EdgeSpace::reader_number(const Component& reader) const {
  if (reader.kind == Component::Kind::Unembed) return std::ssize(readers_) - 1;
  const std::optional<HeadInput> input = reader.input();
  return first_reader(reader.layer) +
         (input ? static_cast<Index>(*input) * n_heads_ + reader.index : 3 * n_heads_);
}

StreamEdge EdgeSpace::edge(Index number) const {
  const Index reader = std::ranges::upper_bound(first_edges_, number) - first_edges_.begin() - 1;
  return {writers_[number - first_edge(reader)], readers_[reader]};
}

}  // namespace residua
