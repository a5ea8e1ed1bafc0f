#include "engine/compute/check/trial.h"

#include <cmath>

namespace residua::check {
namespace {

constexpr float kUntouched = 7;

}  // namespace

template <class Element, class Draw>
ConstMatrixRef Trial::place(Index rows, Index cols, DType type, Element margin, const Draw& draw) {
  const Index width = cols + 2 * margin_width();
  std::vector<Element> host(rows * width, margin);
  for (Index i = 0; i < rows * cols; ++i)
    host[i / cols * width + margin_width() + i % cols] = draw();

  const Index row_bytes = width * width_of(type);
  if (layout_ != Layout::Far || rows != kFarRows) {
    void* const data =
        buffers_.emplace_back(backend_.allocate(rows * row_bytes, Backend::Lifetime::Resident))
            .get();
    backend_.copy_in(host.data(), data, rows * row_bytes);
    return {static_cast<Element*>(data) + margin_width(), type, rows, cols, width};
  }
  // The far matrices of a case interleave in one block. They start far enough apart that 16-bit
  // rows, which drift against 32-bit ones, never meet them.
  auto* const data = reinterpret_cast<Element*>(static_cast<float*>(far_.get()) + far_used_);
  far_used_ += width + 128;
  for (Index row = 0; row < rows; ++row)
    backend_.copy_in(&host[row * width], data + row * kFarStride, row_bytes);
  return {data + margin_width(), type, rows, cols, kFarStride};
}

ConstMatrixRef Trial::input(Index rows, Index cols, float bound) {
  return input(rows, cols, [&] { return random_.uniform(-bound, bound); });
}

ConstMatrixRef Trial::input(Index rows, Index cols, const std::function<float()>& draw) {
  return place<float>(rows, cols, DType::F32, NAN, draw);
}

ConstMatrixRef Trial::weight(Index rows, Index cols, DType type, bool transposed) {
  if (transposed) return weight(cols, rows, type, false).transposed();
  if (type == DType::F32) return input(rows, cols);
  // Any sign and mantissa, in the four binades below one.
  const Index binade = type == DType::F16 ? 1 << 10 : 1 << 7;
  const Index one = type == DType::F16 ? 0x3C00 : 0x3F80;
  return place<std::uint16_t>(rows, cols, type, 0xFFFF, [&] {
    const Index sign = random_.below(2) << 15;
    return static_cast<std::uint16_t>(sign + one - 1 - random_.below(4 * binade));
  });
}

MatrixRef Trial::place_output(Index rows, Index cols, const std::function<float()>& draw) {
  const ConstMatrixRef placed = place(rows, cols, DType::F32, kUntouched, draw);
  outputs_.push_back(
      {placed.row(0) - margin_width(), rows, cols + 2 * margin_width(), placed.row_stride});
  return {const_cast<float*>(placed.row(0)), rows, cols, placed.row_stride};
}

MatrixRef Trial::output(Index rows, Index cols) {
  return place_output(rows, cols, [] { return NAN; });
}

MatrixRef Trial::output(Index rows, Index cols, float low, float high) {
  return place_output(rows, cols, [&] { return random_.uniform(low, high); });
}

MatrixRef Trial::working_space(Index rows, Index cols) {
  const MatrixRef space = output(rows, cols);
  outputs_.pop_back();
  return space;
}

// By plain copies, so that no operation has a part in judging another.
std::vector<float> Trial::results() const {
  std::vector<float> all = recorded_;
  for (const Output& output : outputs_) {
    const Index rows_at_once = output.stride == output.cols ? output.rows : 1;
    for (Index row = 0; row < output.rows; row += rows_at_once) {
      const Index count = rows_at_once * output.cols;
      all.resize(all.size() + count);
      backend_.copy_out(output.data + row * output.stride, &all[all.size() - count], count * 4);
    }
  }
  return all;
}

}  // namespace residua::check
