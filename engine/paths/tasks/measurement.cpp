#include "engine/paths/tasks/measurement.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {

Measurement Measurement::blank(Index rows, bool is_changed) {
  const std::vector<float> unknown(rows, NAN);
  return {unknown, unknown, unknown, unknown, unknown, is_changed};
}

bool Measurement::has_no_gap() const {
  return std::abs(average(gaps()).value) <= 1e-4F * std::max(1.0F, std::abs(average(clean).value));
}

Mean Measurement::share_of_gap(std::span<const float> changes) const {
  return has_no_gap() ? Mean{} : ratio_of_means(changes, gaps());
}

std::vector<std::string> Measurement::warnings() const {
  std::vector<std::string> all;
  if (fails()) {
    all.push_back("The model fails this task: " +
                  (size() == 1 ? "it does not choose the answer"
                               : fmt::format("it chooses the answer in only {} of {}",
                                             grouped(std::ranges::count(correct, 1.0F)),
                                             counted(size(), "row"))) +
                  ". Results on it may mean little.");
  }
  const Mean gap = average(gaps());
  if (has_no_gap()) {
    all.push_back(fmt::format(
        "The clean and corrupt metrics are equal, or within 0.0001 ({:.4f}), so no effect or "
        "faithfulness can be measured between them.",
        average(clean).value));
  } else if (std::abs(gap.value) < 2 * gap.error) {
    all.emplace_back(
        "The clean and corrupt means differ by less than two standard errors, so shares "
        "of that difference are unreliable.");
  }
  if (rows_alone > 0) {
    all.push_back(
        "For " + counted(rows_alone, "row") +
        ", no other has the same template and length, so mean ablation is the same as resampling.");
  }
  return all;
}

}  // namespace residua
