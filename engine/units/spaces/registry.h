#pragma once

#include "engine/units/spaces/unit_space.h"

// The spaces that this program knows, by key. Safe to use from several threads.

namespace residua {

/// It stays for as long as the program runs. Throws if its key is taken or cannot be one.
const UnitSpace& register_space(std::unique_ptr<const UnitSpace> space);

/// In the order of their registration. Dictionaries are left out, since they come and go.
std::vector<const UnitSpace*> all_spaces();
/// Null if there is none.
const UnitSpace* find_space(const std::string& key);
/// Throws, with the keys that there are, if there is none.
const UnitSpace& space_named(const std::string& key);
/// Those that the model has.
std::vector<const UnitSpace*> spaces_in(const Architecture& architecture);

/// A file may hold a space that this program does not know. That one is named after its key.
SpaceTraits traits_of(const std::string& key);
/// The key of the space whose units this one reads: usually its own.
std::string base_of(const std::string& key);
/// The same unit in that space, which is where its label is kept.
Unit base_of(const Unit& unit);
/// "neuron 0.3 after the LN"
std::string phrase_for(const Unit& unit);

/// Reads "9.652". Throws, with the valid range, unless the model has it.
Unit parse_unit(const std::string& space, std::string_view name, const Architecture& architecture);

}  // namespace residua
