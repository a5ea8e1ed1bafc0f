#include "engine/checkpoint/weight_loader.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "engine/compute/parallel.h"
#include "engine/core/mapped_file.h"

namespace residua {
namespace {

// A piece stays in the cache between being gathered, checked and handed to the backend.
constexpr Index kPieceBytes = 128 << 10;
// A thread takes a whole huge page of the destination, so that no two wait on one page fault.
constexpr Index kJobBytes = 2 << 20;

DType resident_type(const StoredTensor& tensor) {
  return tensor.dtype == "F16" ? DType::F16 : tensor.dtype == "BF16" ? DType::BF16 : DType::F32;
}

// The bit patterns of a type, repeated to fill a word.
struct Bits {
  std::uint64_t sign, exponent;
};

Bits word_bits(DType type) {
  if (type == DType::F32) return {0x8000000080000000, 0x7F8000007F800000};
  return {0x8000800080008000, type == DType::F16 ? 0x7C007C007C007C00U : 0x7F807F807F807F80U};
}

// Adding one to an exponent of all ones, which marks NaN and infinity, carries into the sign bit.
bool all_finite(std::span<const std::uint64_t> words, Bits bits) {
  const std::uint64_t one = bits.exponent & ~(bits.exponent << 1);
  std::uint64_t carries = 0;
  for (const std::uint64_t word : words) carries |= (word & bits.exponent) + one;
  return (carries & bits.sign) == 0;
}

void narrow_doubles(char* values, Index count) {
  for (Index i = 0; i < count; ++i) {
    double wide = 0;
    std::memcpy(&wide, values + i * 8, 8);
    const auto narrow = static_cast<float>(wide);
    std::memcpy(values + i * 4, &narrow, 4);
  }
}

void copy_range(Backend& backend, const StoredTensor& tensor, Index begin, Index end, char* out) {
  const DType type = resident_type(tensor);
  const Index width = width_of(type);
  const Index step = kPieceBytes / tensor.width();
  thread_local std::vector<std::uint64_t> words(kPieceBytes / 8 + 1);
  char* const staging = reinterpret_cast<char*>(words.data());
  std::string_view touched;
  for (Index first = begin; first < end; first += step) {
    const Index count = std::min(step, end - first);
    const std::string_view part = tensor.copy_to(staging, first, count);
    touched = first == begin ? part
                             : std::string_view(std::min(touched.begin(), part.begin()),
                                                std::max(touched.end(), part.end()));
    if (tensor.dtype == "F64") narrow_doubles(staging, count);
    std::memset(staging + count * width, 0, 8);
    const auto used = std::span(words).first(ceil_div(count * width, 8));
    const Bits bits = word_bits(type);
    if (!all_finite(used, bits)) {
      throw Error(tensor.source, fmt::format("'{}' holds NaN or infinite values", tensor.name),
                  "Training may have diverged: open an earlier checkpoint");
    }
    if (tensor.negated) {
      for (std::uint64_t& word : used) word ^= bits.sign;
    }
    backend.copy_in(staging, out + first * width, count * width);
  }
  if (tensor.file) tensor.file->release(touched);
}

}  // namespace

Weight WeightLoader::matrix(const StoredTensor& tensor, int row_axes) {
  // Products take either layout, so a transposed matrix is copied as it lies.
  if (tensor.shape.size() == 2 && tensor.strides[0] == 1 && tensor.strides[1] > 1) {
    return load(tensor.transposed(), tensor.shape[1]).transposed();
  }
  return load(tensor,
              checked_size({tensor.shape.begin(), tensor.shape.begin() + row_axes}).value());
}

Weight WeightLoader::vector(const StoredTensor& tensor, float offset) {
  Weight stored = load(tensor, 1);
  if (backend_ == nullptr || (stored.type == DType::F32 && offset == 0)) return stored;
  const Tensor row = backend_->upload(std::vector<float>(stored.cols, offset), stored.cols);
  backend_->run(ops::Combine{.x = stored, .out = row, .accumulate = true});
  return {row, row.buffer};
}

Weight WeightLoader::load(const StoredTensor& tensor, Index rows) {
  const DType type = resident_type(tensor);
  const Index size = tensor.size();
  Weight weight{{.type = type, .rows = rows, .cols = size / rows, .row_stride = size / rows}};
  if (backend_ != nullptr) {
    task_.report({"Loading the weights", bytes_, total_bytes_});
    weight.buffer = backend_->allocate(size * width_of(type), Backend::Lifetime::Resident);
    weight.data = weight.buffer.get();
    const Index step = kJobBytes / width_of(type);
    parallel_for(ceil_div(size, step), backend_->threads(), [&](Index job) {
      copy_range(*backend_, tensor, job * step, std::min(size, (job + 1) * step),
                 static_cast<char*>(weight.buffer.get()));
    });
  }
  bytes_ += size * width_of(type);
  parameters_ += size;
  return weight;
}

}  // namespace residua
