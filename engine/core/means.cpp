#include "engine/core/means.h"

#include <algorithm>

namespace residua {

void RunningMean::add(double value) {
  if (std::isnan(value)) return;
  const double step = value - mean_;
  mean_ += step / ++count_;
  squares_ += step * (value - mean_);
}

Mean RunningMean::mean() const {
  return {count_ > 0 ? static_cast<float>(mean_) : NAN,
          count_ > 1 ? static_cast<float>(std::sqrt(squares_ / (count_ - 1) / count_)) : NAN};
}

Mean average(std::span<const float> values) {
  RunningMean running;
  for (const float value : values) running.add(value);
  return running.mean();
}

Mean ratio_of_means(std::span<const float> top, std::span<const float> bottom) {
  double top_sum = 0;
  double bottom_sum = 0;
  double count = 0;
  for (std::size_t i = 0; i < top.size(); ++i) {
    if (std::isnan(top[i]) || std::isnan(bottom[i])) continue;
    top_sum += top[i];
    bottom_sum += bottom[i];
    ++count;
  }
  if (bottom_sum == 0) return {};
  // Zero over a negative number would print with a minus sign.
  const double ratio = top_sum == 0 ? 0 : top_sum / bottom_sum;
  RunningMean residuals;
  for (std::size_t i = 0; i < top.size(); ++i) residuals.add(top[i] - ratio * bottom[i]);
  return {static_cast<float>(ratio),
          static_cast<float>(residuals.mean().error / std::abs(bottom_sum / count))};
}

float quantile(std::vector<float> values, double share) {
  std::erase_if(values, [](float value) { return std::isnan(value); });
  if (values.empty()) return NAN;
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   static_cast<float>(place - static_cast<double>(below)));
}

std::vector<Index> largest_in_size(std::span<const float> values, Index count) {
  std::vector<Index> places;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (!std::isnan(values[i])) places.push_back(i);
  }
  const Index kept = std::min(count, std::ssize(places));
  std::ranges::partial_sort(places, places.begin() + kept, std::greater(),
                            [&](Index i) { return std::pair(std::abs(values[i]), -i); });
  places.resize(kept);
  return places;
}

std::vector<float> differences(std::span<const float> a, std::span<const float> b) {
  std::vector<float> out(a.size());
  std::ranges::transform(a, b, out.begin(), std::minus<>());
  return out;
}

std::vector<float> RowTable::column(Index col) const {
  std::vector<float> out(rows_);
  for (Index row = 0; row < rows_; ++row) out[row] = at(row, col);
  return out;
}

}  // namespace residua
