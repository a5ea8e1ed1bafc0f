#include "engine/checkpoint/weight_loader.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "engine/compute/cpu/simd.h"
#include "engine/compute/parallel.h"
#include "engine/core/mapped_file.h"

namespace residua {
namespace {

// A piece stays in the cache between being copied and checked.
constexpr Index kPieceBytes = 128 << 10;
// A thread takes a whole huge page of the destination, so that no two wait on one page fault.
constexpr Index kJobBytes = 2 << 20;
// Tensors that were computed, and not mapped, take memory while they wait.
constexpr Index kMostWaiting = 64 << 20;

// Every weight starts on a cache line.
Index aligned(Index bytes) { return ceil_div(bytes, 64) * 64; }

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
bool all_finite(const char* values, Index bytes, Bits bits) {
  const std::uint64_t one = bits.exponent & ~(bits.exponent << 1);
  constexpr Index kTogether = 8;
  std::array<std::uint64_t, kTogether> carries{};
  const auto check = [&](Index at, Index count) {
    std::array<std::uint64_t, kTogether> words{};
    std::memcpy(words.data(), values + at, count);
    for (Index i = 0; i < kTogether; ++i) carries[i] |= (words[i] & bits.exponent) + one;
  };
  Index at = 0;
  for (; at + 8 * kTogether <= bytes; at += 8 * kTogether) check(at, 8 * kTogether);
  check(at, bytes - at);
  return std::ranges::none_of(carries, [&](std::uint64_t word) { return (word & bits.sign) != 0; });
}

std::string_view copy_narrowed(const StoredTensor& tensor, char* out, Index first, Index count) {
  std::vector<double> wide(count);
  const std::string_view touched =
      tensor.copy_to(reinterpret_cast<char*>(wide.data()), first, count);
  std::ranges::transform(wide, reinterpret_cast<float*>(out),
                         [](double x) { return static_cast<float>(x); });
  return touched;
}

// `out` gets the tensor's elements from `begin` up to `end`, in their resident type.
void copy_range(const StoredTensor& tensor, Index begin, Index end, char* out) {
  const DType type = resident_type(tensor);
  const Index width = width_of(type);
  const Index step = kPieceBytes / tensor.width();
  std::string_view touched;
  for (Index first = begin; first < end; first += step) {
    const Index count = std::min(step, end - first);
    char* const piece = out + (first - begin) * width;
    const std::string_view part = tensor.dtype == "F64" ? copy_narrowed(tensor, piece, first, count)
                                                        : tensor.copy_to(piece, first, count);
    touched = first == begin ? part
                             : std::string_view(std::min(touched.begin(), part.begin()),
                                                std::max(touched.end(), part.end()));
    if (!all_finite(piece, count * width, word_bits(type))) {
      throw Error(tensor.source, fmt::format("'{}' holds NaN or infinite values", tensor.name),
                  "Training may have diverged: open an earlier checkpoint");
    }
    // The sign is the highest bit of each value's last byte.
    for (Index i = 1; tensor.negated && i <= count; ++i) piece[i * width - 1] ^= '\x80';
  }
  if (tensor.file) tensor.file->release(touched);
}

}  // namespace

WeightLoader::WeightLoader(Backend& backend, const WeightRoom& room, Task task)
    : backend_(&backend),
      room_(room),
      task_(std::move(task)),
      matrices_(backend.allocate(std::max<Index>(room.matrices, 1), Backend::Lifetime::Resident)),
      vectors_(backend.allocate(std::max<Index>(room.vectors, 1), Backend::Lifetime::Resident)),
      host_vectors_(room.vectors / 4) {}

Weight WeightLoader::matrix(const StoredTensor& tensor, int row_axes) {
  // Products take either layout, so a transposed matrix is copied as it lies.
  if (tensor.shape.size() == 2 && tensor.strides[0] == 1 && tensor.strides[1] > 1) {
    return place(tensor.transposed(), tensor.shape[1]).transposed();
  }
  return place(tensor,
               checked_size({tensor.shape.begin(), tensor.shape.begin() + row_axes}).value());
}

Weight WeightLoader::vector(const StoredTensor& tensor, float offset) {
  count(tensor);
  const Index size = tensor.size();
  const Index first = std::exchange(used_.vectors, used_.vectors + aligned(4 * size)) / 4;
  if (only_measures()) return {{.rows = 1, .cols = size, .row_stride = size}};
  expect(used_.vectors <= room_.vectors, "the vectors are those that were measured");
  std::vector<float> stored(size);
  copy_range(tensor, 0, size, reinterpret_cast<char*>(stored.data()));
  const auto row = std::span(host_vectors_).subspan(first, size);
  cpu::simd().widen(stored.data(), resident_type(tensor), row.data(), size);
  if (offset != 0) std::ranges::for_each(row, [offset](float& value) { value += offset; });
  return {MatrixRef{static_cast<float*>(vectors_.get()) + first, 1, size, size}, vectors_};
}

void WeightLoader::finish() {
  if (only_measures()) return;
  copy_waiting();
  if (used_.vectors > 0) backend_->copy_in(host_vectors_.data(), vectors_.get(), used_.vectors);
}

void WeightLoader::count(const StoredTensor& tensor) {
  bytes_ += tensor.size() * width_of(resident_type(tensor));
  parameters_ += tensor.size();
}

Weight WeightLoader::place(const StoredTensor& tensor, Index rows) {
  count(tensor);
  const DType type = resident_type(tensor);
  const Index size = tensor.size();
  const Index offset =
      std::exchange(used_.matrices, used_.matrices + aligned(size * width_of(type)));
  Weight weight{{.type = type, .rows = rows, .cols = size / rows, .row_stride = size / rows},
                matrices_};
  if (only_measures()) return weight;
  expect(used_.matrices <= room_.matrices, "the matrices are those that were measured");
  weight.data = static_cast<char*>(matrices_.get()) + offset;
  waiting_.push_back({tensor, offset});
  if (used_.matrices - waiting_.front().offset >= kMostWaiting) copy_waiting();
  return weight;
}

void WeightLoader::copy_waiting() {
  if (waiting_.empty()) return;
  const Index first = waiting_.front().offset;
  task_.report({"Loading the weights", first, room_.matrices});
  const Index first_job = first / kJobBytes;
  parallel_for(ceil_div(used_.matrices, kJobBytes) - first_job, backend_->threads(),
               [&](Index job) {
                 const Index begin = std::max(first, (first_job + job) * kJobBytes);
                 const Index end = std::min(used_.matrices, (first_job + job + 1) * kJobBytes);
                 backend_->fill(static_cast<char*>(matrices_.get()) + begin, end - begin,
                                [&](char* host) { write_range(begin, end, host); });
               });
  waiting_.clear();
}

// `out` gets the bytes of the block from `begin` up to `end`.
void WeightLoader::write_range(Index begin, Index end, char* out) const {
  for (const auto& [tensor, offset] : waiting_) {
    const Index width = width_of(resident_type(tensor));
    const Index from = std::max(begin, offset);
    const Index to = std::min(end, offset + tensor.size() * width);
    if (from < to)
      copy_range(tensor, (from - offset) / width, (to - offset) / width, out + (from - begin));
  }
}

}  // namespace residua
