#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/types.h"

namespace residua {

class MappedFile;

using Shape = std::vector<Index>;

constexpr Index kMaxTensors = 1'000'000;
constexpr Index kMaxAxes = 16;

/// A strided view of a tensor where its file holds it. Its bytes need not be aligned.
struct StoredTensor {
  std::string name;
  std::string source;  ///< The file, for messages.
  std::string dtype;   ///< As safetensors spells it: "F32".
  Shape shape;
  Shape strides;  ///< In elements.
  const char* data = nullptr;
  bool negated = false;

  /// If not empty, the entry cannot be read without running this Python function.
  std::string needs;

  std::shared_ptr<const MappedFile> file;       ///< Holds `data` if it is mapped,
  std::shared_ptr<const std::string> inflated;  ///< and this if it was compressed.
  /// If it is set, the values are not yet at `data`. It computes them, as row-major float32.
  std::function<std::string()> compute;

  Index size() const;
  Index width() const;

  StoredTensor permuted(const std::vector<int>& axes) const;
  /// With the last two axes swapped.
  StoredTensor transposed() const;
  /// With one axis cut into several, outermost first.
  StoredTensor split(int axis, const Shape& sizes) const;
  /// One slice along an axis, which disappears.
  StoredTensor select(int axis, Index index) const;

  /// Some slices along the first axis.
  StoredTensor rows(Index first, Index count) const;

  /// Copies elements in row-major order. Returns the part of the storage that it touched.
  std::string_view copy_to(char* out, Index first, Index count) const;
};

using TensorMap = std::map<std::string, StoredTensor>;

/// Zero for an unknown dtype.
Index bits_of(std::string_view dtype);
/// Nothing if a size is negative or the product overflows.
std::optional<Index> checked_size(const Shape& shape);
Shape row_major_strides(const Shape& shape);
/// "[768, 2304]"
std::string to_text(const Shape& shape);

}  // namespace residua
