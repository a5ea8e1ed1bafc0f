#include "engine/model/unit.h"

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/model/spelling.h"

namespace residua {

std::string Unit::name() const { return fmt::format("{}.{}", layer, index); }

std::string Unit::label() const {
  return fmt::format("L{}{}{}", layer,
                     space == kHeadSpace       ? 'H'
                     : is_feature_space(space) ? 'F'
                                               : 'N',
                     index);
}

std::optional<Unit> Unit::named(const std::string& space, std::string_view name) {
  std::string plain = name_for_label(name);
  if (plain != name) {
    // A label says whether it is a head's or a feature's, and must agree with the space.
    const std::string prefix = space == kHeadSpace       ? ""
                               : is_feature_space(space) ? kFeatureAlias + std::string("/")
                                                         : "mlp";
    if (!plain.starts_with(prefix)) return std::nullopt;
    plain.erase(0, prefix.size());
  }
  const std::size_t dot = plain.find('.');
  const auto layer = parse_index(plain.substr(0, dot));
  const auto index = dot == plain.npos ? std::nullopt : parse_index(plain.substr(dot + 1));
  if (!layer || !index) return std::nullopt;
  return Unit{space, *layer, *index};
}

}  // namespace residua
