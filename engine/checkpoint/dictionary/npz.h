#pragma once

#include "engine/checkpoint/weight_files.h"

namespace residua {

/// The floating-point arrays of a file that NumPy's `savez` or `savez_compressed` wrote.
WeightFiles open_npz(const fs::path& path);

}  // namespace residua
