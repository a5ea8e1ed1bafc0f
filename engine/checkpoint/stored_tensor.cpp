#include "engine/checkpoint/stored_tensor.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "engine/core/strings.h"

namespace residua {

Index StoredTensor::size() const { return checked_size(shape).value_or(0); }

Index StoredTensor::width() const { return bits_of(dtype) / 8; }

StoredTensor StoredTensor::permuted(const std::vector<int>& axes) const {
  StoredTensor out = *this;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    out.shape[i] = shape[axes[i]];
    out.strides[i] = strides[axes[i]];
  }
  return out;
}

StoredTensor StoredTensor::transposed() const {
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() >= 2) std::swap(axes.rbegin()[0], axes.rbegin()[1]);
  return permuted(axes);
}

StoredTensor StoredTensor::split(int axis, const Shape& sizes) const {
  Shape steps = row_major_strides(sizes);
  for (Index& step : steps) step *= strides[axis];
  StoredTensor out = select(axis, 0);
  out.shape.insert(out.shape.begin() + axis, sizes.begin(), sizes.end());
  out.strides.insert(out.strides.begin() + axis, steps.begin(), steps.end());
  return out;
}

StoredTensor StoredTensor::select(int axis, Index index) const {
  StoredTensor out = *this;
  out.data += index * strides[axis] * width();
  out.shape.erase(out.shape.begin() + axis);
  out.strides.erase(out.strides.begin() + axis);
  return out;
}

StoredTensor StoredTensor::rows(Index first, Index count) const {
  StoredTensor out = *this;
  out.data += first * strides[0] * width();
  out.shape[0] = count;
  return out;
}

std::string_view StoredTensor::copy_to(char* out, Index first, Index count) const {
  const Index bytes = width();
  const Index row_length = shape.empty() ? 1 : shape.back();
  const Index step = shape.empty() ? 0 : strides.back() * bytes;
  const char* lowest = nullptr;
  const char* highest = nullptr;
  for (Index at = first; at < first + count;) {
    const char* from = data;
    for (Index axis = std::ssize(shape) - 1, rest = at; axis >= 0; rest /= shape[axis--]) {
      from += rest % shape[axis] * strides[axis] * bytes;
    }
    const Index run = std::min(row_length - at % row_length, first + count - at);
    if (step == bytes) {
      std::memcpy(out, from, run * bytes);
    } else {
      for (Index i = 0; i < run; ++i) std::memcpy(out + i * bytes, from + i * step, bytes);
    }
    lowest = at == first ? from : std::min(lowest, from);
    highest = std::max(at == first ? from : highest, from + (run - 1) * step + bytes);
    out += run * bytes;
    at += run;
  }
  return {lowest, highest};
}

Index bits_of(std::string_view dtype) {
  static const std::map<std::string_view, Index> bits{
      {"BOOL", 8}, {"U8", 8},   {"I8", 8},   {"U16", 16}, {"I16", 16},
      {"U32", 32}, {"I32", 32}, {"U64", 64}, {"I64", 64}, {"BF16", 16},
      {"F16", 16}, {"F32", 32}, {"F64", 64}, {"C64", 64}, {"F4", 4}};
  if (dtype.starts_with("F8_")) return 8;
  if (dtype.starts_with("F6_")) return 6;
  const auto found = bits.find(dtype);
  return found == bits.end() ? 0 : found->second;
}

std::optional<Index> checked_size(const Shape& shape) {
  // Leaves room to multiply by an element's bits.
  constexpr Index kLargest = Index{1} << 56;
  Index product = 1;
  bool empty = false;
  for (const Index length : shape) {
    empty = empty || length == 0;
    if (length < 0 || std::max<Index>(length, 1) > kLargest / product) return std::nullopt;
    product *= std::max<Index>(length, 1);
  }
  return empty ? 0 : product;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (Index axis = std::ssize(shape) - 2; axis >= 0; --axis) {
    strides[axis] = strides[axis + 1] * shape[axis + 1];
  }
  return strides;
}

std::string to_text(const Shape& shape) {
  std::vector<std::string> lengths;
  for (const Index length : shape) lengths.push_back(std::to_string(length));
  return "[" + join(lengths, ", ") + "]";
}

}  // namespace residua
