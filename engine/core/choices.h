#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace residua {

/// One value of an enum that users choose from. The key is what commands and files use, and never
/// changes. The label is what the window shows, and may be reworded.
template <class Enum>
struct Choice {
  Enum value;
  const char* key;
  const char* label = "";
};

/// Such an enum has one table, which a function beside it returns:
///
///     constexpr auto choices_of(Side) {
///       return std::to_array<Choice<Side>>({{Side::Left, "left", "To the left"}, ...});
///     }
///
/// The table's order is the order in which the choices are offered, and means nothing else.
template <class Enum>
concept HasChoices = requires(Enum value) { choices_of(value); };

template <HasChoices Enum>
inline constexpr auto kChoices = choices_of(Enum{});

template <HasChoices Enum>
constexpr const Choice<Enum>& choice_of(Enum value) {
  return *std::ranges::find(kChoices<Enum>, value, &Choice<Enum>::value);
}

template <HasChoices Enum>
constexpr const char* key_of(Enum value) {
  return choice_of(value).key;
}

template <HasChoices Enum>
constexpr const char* label_of(Enum value) {
  return choice_of(value).label;
}

template <HasChoices Enum>
constexpr std::optional<Enum> from_key(std::string_view key) {
  for (const Choice<Enum>& choice : kChoices<Enum>) {
    if (key == choice.key) return choice.value;
  }
  return std::nullopt;
}

template <HasChoices Enum>
constexpr auto values_of() {
  std::array<Enum, kChoices<Enum>.size()> values{};
  std::ranges::transform(kChoices<Enum>, values.begin(), &Choice<Enum>::value);
  return values;
}

template <HasChoices Enum>
std::vector<std::string> keys_of() {
  std::vector<std::string> keys(kChoices<Enum>.size());
  std::ranges::transform(kChoices<Enum>, keys.begin(), &Choice<Enum>::key);
  return keys;
}

}  // namespace residua
