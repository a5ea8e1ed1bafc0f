#pragma once

#include <string>

#include "engine/model/architecture.h"

namespace residua {

/// Differs between any two architectures that compute differently. It is for the keys of caches,
/// and its wording may change.
std::string fingerprint(const Architecture& architecture);

/// The part of it that says how the layers compute, without their sizes, and to five digits, which
/// every machine agrees on. Indexes store it, so it never changes for a model that could be
/// scanned.
std::string layers_fingerprint(const Architecture& architecture);

}  // namespace residua
