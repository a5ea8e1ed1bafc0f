#include "engine/model/projection.h"

#include <algorithm>

namespace residua {
namespace {

// Whether `next` is in the same block of memory as `first`, directly after it, and laid out alike.
bool follows(const Weight& first, const Weight& next) {
  if (!first || !next) return !first && !next;
  return first.buffer == next.buffer && first.type == next.type && first.rows == next.rows &&
         first.is_transposed() == next.is_transposed() &&
         first.leading_dimension() == (first.is_transposed() ? first.rows : first.cols) &&
         next.leading_dimension() == (next.is_transposed() ? next.rows : next.cols) &&
         next.data == first.shifted(first.rows * first.cols).data;
}

// Transposed matrices then make one wider matrix, and others of equal width make a batch.
bool lie_end_to_end(std::span<const Linear* const> maps) {
  return std::ranges::adjacent_find(maps, [](const Linear* first, const Linear* next) {
           return !follows(first->matrix, next->matrix) || !follows(first->bias, next->bias) ||
                  (!first->matrix.is_transposed() && first->matrix.cols != next->matrix.cols);
         }) == maps.end();
}

std::vector<Tensor> project_as_one(Backend& backend, const LinearInput& input,
                                   std::span<const Linear* const> maps) {
  Linear whole = *maps[0];
  for (const Linear* map : maps.subspan(1)) whole.matrix.cols += map->matrix.cols;
  whole.bias.cols = whole.bias.row_stride = whole.matrix.cols;
  const Tensor all = project(backend, input, whole);
  std::vector<Tensor> results;
  Index col = 0;
  for (const Linear* map : maps) {
    results.push_back({all.col_range(col, map->matrix.cols), all.buffer});
    col += map->matrix.cols;
  }
  return results;
}

std::vector<Tensor> project_as_batch(Backend& backend, const LinearInput& input,
                                     std::span<const Linear* const> maps) {
  const Linear& first = *maps[0];
  const Index rows = input.x.rows;
  const Index cols = first.matrix.cols;
  const Tensor all = backend.tensor(std::ssize(maps) * rows, cols);
  backend.run(ops::Projection{input.step,
                              {.a = input.x,
                               .b = first.matrix,
                               .out = all.row_range(0, rows),
                               .bias = first.bias,
                               .batch = std::ssize(maps),
                               .b_step = first.matrix.rows * cols,
                               .out_step = rows * cols,
                               .bias_step = cols}});
  std::vector<Tensor> results(maps.size());
  for (Index i = 0; i < std::ssize(maps); ++i)
    results[i] = {all.row_range(i * rows, rows), all.buffer};
  return results;
}

}  // namespace

const Tensor& LinearInput::made(Backend& backend) {
  if (const auto* norm = std::get_if<ops::Normalize>(&step)) backend.run(*norm);
  if (const auto* activation = std::get_if<ops::Activate>(&step)) backend.run(*activation);
  step = {};
  return x;
}

Tensor project(Backend& backend, const LinearInput& input, const Linear& map) {
  Tensor out = backend.tensor(input.x.rows, map.matrix.cols);
  backend.run(ops::Projection{input.step, {input.x, map.matrix, out, map.bias}});
  return out;
}

void project_onto(Backend& backend, const LinearInput& input, const Linear& map,
                  const MatrixRef& residual) {
  const Tensor out = backend.tensor(input.x.rows, map.matrix.cols);
  backend.run(ops::Projection{input.step, {input.x, map.matrix, out, map.bias}, residual});
}

std::vector<Tensor> project(Backend& backend, LinearInput input,
                            std::span<const Linear* const> maps) {
  if (lie_end_to_end(maps)) {
    return maps[0]->matrix.is_transposed() ? project_as_one(backend, input, maps)
                                           : project_as_batch(backend, input, maps);
  }
  input.made(backend);
  std::vector<Tensor> results;
  for (const Linear* map : maps) results.push_back(project(backend, input, *map));
  return results;
}

}  // namespace residua
