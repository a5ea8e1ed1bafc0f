#pragma once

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

// These are plain loops because nearly every source instantiates them, and with std::ranges that
// adds a second to each.

template <HasChoices Enum>
constexpr const Choice<Enum>& choice_of(Enum value) {
  std::size_t i = 0;
  while (kChoices<Enum>.at(i).value != value) ++i;
  return kChoices<Enum>[i];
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
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = kChoices<Enum>[i].value;
  return values;
}

template <HasChoices Enum>
std::vector<std::string> keys_of() {
  std::vector<std::string> keys(kChoices<Enum>.size());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = kChoices<Enum>[i].key;
  return keys;
}

}  // namespace residua
