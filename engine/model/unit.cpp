#include "engine/model/unit.h"

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {

std::string Unit::name() const { return fmt::format("{}.{}", layer, index); }

std::string Unit::label() const {
  return fmt::format("L{}{}{}", layer, space == kHeadSpace ? 'H' : 'N', index);
}

std::optional<Unit> Unit::named(const std::string& space, std::string_view name) {
  const std::size_t dot = name.find('.');
  const auto layer = parse_index(name.substr(0, dot));
  const auto index = dot == name.npos ? std::nullopt : parse_index(name.substr(dot + 1));
  if (!layer || !index) return std::nullopt;
  return Unit{space, *layer, *index};
}

}  // namespace residua
