#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "engine/core/types.h"

namespace residua {

/// A mean over rows. The value is NaN if there are none, and the error if there are fewer than two.
struct Mean {
  float value = NAN;
  float error = NAN;  ///< The standard error.
};

/// A mean that is given its values one at a time, and keeps none of them. NaN is passed over.
class RunningMean {
 public:
  void add(double value);
  Mean mean() const;

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // of the differences from the mean
};

/// NaN is passed over.
Mean average(std::span<const float> values);

/// The mean of `top` over the mean of `bottom`, among the rows that have both. Its error is by the
/// delta method, which allows for the two varying together.
Mean ratio_of_means(std::span<const float> top, std::span<const float> bottom);

/// The value below which this share of them lie, by linear interpolation. NaN is passed over.
float quantile(std::vector<float> values, double share);

/// Where the `count` values that are furthest from zero are, furthest first. NaN is passed over.
std::vector<Index> largest_in_size(std::span<const float> values, Index count);

/// Each entry of `a` minus the same entry of `b`.
std::vector<float> differences(std::span<const float> a, std::span<const float> b);

/// Some numbers for each row of a task. Those that have not been computed are NaN.
class RowTable {
 public:
  RowTable() = default;
  RowTable(Index rows, Index cols) : rows_(rows), cols_(cols), values_(rows * cols, NAN) {}

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  float& at(Index row, Index col) { return values_[row * cols_ + col]; }
  float at(Index row, Index col) const { return values_[row * cols_ + col]; }
  std::vector<float> column(Index col) const;
  Mean mean(Index col) const { return average(column(col)); }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<float> values_;
};

}  // namespace residua
