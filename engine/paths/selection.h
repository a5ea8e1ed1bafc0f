#pragma once

#include "engine/model/component.h"

namespace residua {

/// Heads, MLPs and units, with commas or spaces between them: "9.9, mlp3, mlp9.652". A layer or a
/// head may be `*` or a range, as in "9.*", "5-8.*" and "mlp*", and "all" is every head. Those that
/// follow "except" are left out. Throws if the model lacks one, or if none is left.
std::vector<Component> parse_selection(std::string_view text, const Architecture& architecture);

/// The short way to write them: "all except 9.9,9.6", or "9.*,mlp3".
std::string spell_selection(const std::vector<Component>& chosen, const Architecture& architecture);

/// Layer by layer: its heads, and then with `with_mlps` its MLP if it has one.
std::vector<Component> heads_and_mlps(const Architecture& architecture, bool with_mlps = true);

/// "118 heads and 2 MLPs"
std::string count_components(const std::vector<Component>& components);

}  // namespace residua
