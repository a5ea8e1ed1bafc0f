#pragma once

#include <functional>
#include <optional>

#include "engine/compute/backend.h"
#include "engine/core/random.h"

namespace residua::check {

/// How a case's matrices lie in memory.
enum class Layout {
  Packed,
  Strided,  ///< With a margin round each row, at an odd alignment.
  Far,      ///< The same, and a matrix of `kFarRows` rows has its last more than 2^31 elements in.
};

constexpr Index kFarRows = 33;
constexpr Index kFarStride = (Index{1} << 26) + 3;
constexpr Index kFarBytes = ((kFarRows - 1) * kFarStride + (1 << 20)) * 4;

/// One run of a case on one backend. Every trial of a case draws the same inputs, so the results of
/// two can be compared. An input's margins are NaN, and an output's are among the results: reading
/// or writing outside a view shows.
class Trial {
 public:
  /// `far` is `kFarBytes` of the backend's memory, if the layout needs it.
  Trial(Backend& backend, Layout layout, Buffer far = nullptr)
      : backend_(backend), layout_(layout), far_(std::move(far)) {}

  /// Uniform within `bound` of zero.
  ConstMatrixRef input(Index rows, Index cols, float bound = 1);
  ConstMatrixRef input(Index rows, Index cols, const std::function<float()>& draw);
  /// Below one in size.
  ConstMatrixRef weight(Index rows, Index cols, DType type, bool transposed);
  /// Filled with NaN, or if it is also read, from `low` to `high`.
  MatrixRef output(Index rows, Index cols);
  MatrixRef output(Index rows, Index cols, float low, float high);

  /// Filled with NaN, and not among the results.
  MatrixRef working_space(Index rows, Index cols);

  /// A plain array in the backend's memory, and its way back.
  template <class T>
  T* array(Index count, T value) {
    const Index bytes = count * Index{sizeof(T)};
    void* const data =
        buffers_.emplace_back(backend_.allocate(bytes, Backend::Lifetime::Resident)).get();
    backend_.copy_in(std::vector(count, value).data(), data, bytes);
    return static_cast<T*>(data);
  }
  template <class T>
  std::vector<T> read(const T* data, Index count) {
    std::vector<T> values(count);
    backend_.copy_out(data, values.data(), count * Index{sizeof(T)});
    return values;
  }

  Random& random() { return random_; }

  template <class Op>
  void run(const Op& op) {
    backend_.run(op);
  }

  /// Adds a result that is in the host's memory.
  void record(float value) { recorded_.push_back(value); }
  std::vector<float> results() const;

 private:
  struct Output {
    const float* data;
    Index rows;
    Index cols;  // margins included
    Index stride;
  };

  template <class Element, class Draw>
  ConstMatrixRef place(Index rows, Index cols, DType type, Element margin, const Draw& draw);
  MatrixRef place_output(Index rows, Index cols, const std::function<float()>& draw);
  Index margin_width() const { return layout_ == Layout::Packed ? 0 : 1; }

  Backend& backend_;
  Layout layout_;
  Buffer far_;
  Index far_used_ = 0;
  Random random_{0};
  std::vector<Buffer> buffers_;
  std::vector<Output> outputs_;
  std::vector<float> recorded_;
};

}  // namespace residua::check
