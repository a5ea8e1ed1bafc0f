#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "engine/core/types.h"

namespace residua {

// The keys of the built-in spaces, which have spellings of their own in commands and files.
inline constexpr const char* kNeuronSpace = "neuron";
inline constexpr const char* kAfterLnSpace = "after_ln";
inline constexpr const char* kHeadSpace = "head";

/// A dictionary's space has a key of its own, which starts with this. Commands may write the alias
/// for that of whichever dictionary they open.
inline constexpr std::string_view kFeatureSpacePrefix = "sae-";
inline constexpr const char* kFeatureAlias = "feature";

inline bool is_feature_space(std::string_view key) {
  return key.starts_with(kFeatureSpacePrefix) || key == kFeatureAlias;
}

/// Anything that has one activation on each token, such as a neuron or a head.
struct Unit {
  std::string space = kNeuronSpace;  ///< The key of its `UnitSpace`.
  Index layer = 0;
  Index index = 0;

  auto operator<=>(const Unit&) const = default;
  /// Its name within its space: "9.652".
  std::string name() const;
  /// As a reader sees it: "L9N652", "L5H1" for a head, or "L8F1234" for a feature.
  std::string label() const;
  /// The reverse of `name`. It does not ask whether any model has the unit.
  static std::optional<Unit> named(const std::string& space, std::string_view name);
};

}  // namespace residua
