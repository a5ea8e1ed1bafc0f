#include "engine/units/spaces/registry.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/units/spaces/built_in.h"

namespace residua {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<std::unique_ptr<const UnitSpace>> spaces = built_in_spaces();

  const UnitSpace* find(const std::string& key) const {
    const auto found =
        std::ranges::find_if(spaces, [&](const auto& each) { return each->traits().key == key; });
    return found == spaces.end() ? nullptr : found->get();
  }
};

Registry& registry() {
  static Registry one;
  return one;
}

}  // namespace

const UnitSpace& register_space(std::unique_ptr<const UnitSpace> space) {
  const std::string& key = space->traits().key;
  const std::lock_guard lock(registry().mutex);
  if (key.empty() || key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != key.npos ||
      registry().find(key) != nullptr) {
    throw Error("'" + excerpt(key) + "' cannot be the key of a new unit space",
                "Use lower-case letters, digits, _ and -, and a key that no other space has");
  }
  return *registry().spaces.emplace_back(std::move(space));
}

std::vector<const UnitSpace*> all_spaces() {
  const std::lock_guard lock(registry().mutex);
  std::vector<const UnitSpace*> all(registry().spaces.size());
  std::ranges::transform(registry().spaces, all.begin(),
                         [](const auto& each) { return each.get(); });
  std::erase_if(all, [](const UnitSpace* each) { return is_feature_space(each->traits().key); });
  return all;
}

const UnitSpace* find_space(const std::string& key) {
  const std::lock_guard lock(registry().mutex);
  return registry().find(key);
}

const UnitSpace& space_named(const std::string& key) {
  if (const UnitSpace* space = find_space(key)) return *space;
  if (is_feature_space(key)) {
    throw Error(key == kFeatureAlias
                    ? "No dictionary is open, so there are no features"
                    : "These features are of a dictionary that is not open (" + excerpt(key) + ")",
                "Open it on the Neurons page, or name it with --dictionary");
  }
  std::vector<std::string> keys;
  for (const UnitSpace* each : all_spaces()) keys.push_back(each->traits().key);
  throw Error("There is no unit space '" + excerpt(key) + "'",
              "The spaces are " + join(keys, ", ") + ", and feature with --dictionary");
}

std::vector<const UnitSpace*> spaces_in(const Architecture& architecture) {
  std::vector<const UnitSpace*> all = all_spaces();
  std::erase_if(all, [&](const UnitSpace* each) { return !each->is_in(architecture); });
  return all;
}

SpaceTraits traits_of(const std::string& key) {
  if (const UnitSpace* space = find_space(key)) return space->traits();
  if (is_feature_space(key))
    return {.key = key,
            .label = "Features",
            .noun = "feature",
            .needs = "site that this dictionary fits"};
  const std::string shown = printable(key);
  return {.key = key, .label = shown, .qualifier = " of " + shown};
}

std::string base_of(const std::string& key) {
  const UnitSpace* space = find_space(key);
  return space == nullptr || space->traits().base.empty() ? key : space->traits().base;
}

Unit base_of(const Unit& unit) { return {base_of(unit.space), unit.layer, unit.index}; }

std::string phrase_for(const Unit& unit) {
  const SpaceTraits traits = traits_of(unit.space);
  return traits.noun + " " + unit.label() + traits.qualifier;
}

Unit parse_unit(const std::string& space, std::string_view name, const Architecture& architecture) {
  const UnitSpace& own = space_named(space);
  own.require_in(architecture);
  if (const auto unit = Unit::named(space, name); unit && own.has(*unit, architecture))
    return *unit;
  const std::vector<Index> layers = own.layers(architecture);
  throw Error(fmt::format("The model has no {} '{}'", own.traits().noun, excerpt(name)),
              fmt::format("Write LAYER.INDEX, from {}.0 to {}.{}{}", layers.front(), layers.back(),
                          own.size(architecture) - 1,
                          std::ssize(layers) > layers.back() - layers.front()
                              ? ""
                              : fmt::format(", in the layers {}", fmt::join(layers, ","))));
}

}  // namespace residua
