#include "engine/circuits/algebra.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace residua {
namespace {

constexpr Index kTileValues = 8 << 20;

Matrix sum_of(const Matrix& left, const Matrix& right, float sign) {
  const Tensor out = left.backend->clone(left);
  left.backend->run(
      ops::Combine{right.rows == left.rows ? ConstMatrixRef(right) : right.repeated(left.rows), out,
                   sign, true});
  return Matrix::of(*left.backend, out);
}

SmallMatrix gram_of(const Matrix& x) { return (x.transposed() * x).small(); }

}  // namespace

Matrix Matrix::of(Backend& backend, const SmallMatrix& x) {
  return of(backend, backend.upload(std::vector<float>(x.values.begin(), x.values.end()), x.cols));
}

Matrix Matrix::picked(std::span<const TokenId> indices) const {
  const Tensor out = backend->tensor(std::ssize(indices), cols);
  backend->run(ops::Gather{*this, indices, out});
  return of(*backend, out);
}

Matrix Matrix::mean_row() const {
  return of(*backend, backend->upload(std::vector(rows, 1 / static_cast<float>(rows)), rows)) *
         *this;
}

Matrix Matrix::centred() const {
  const Tensor out = backend->clone(*this);
  const Tensor ones = backend->upload(std::vector<float>(rows, 1), 1);
  backend->run(ops::Normalize{.x = out, .out = out, .scale = ones, .scale_given = true});
  return of(*backend, out);
}

Matrix Matrix::scaled_by(const ConstMatrixRef& gain) const {
  const Tensor out = backend->clone(*this);
  if (gain) backend->run(ops::Normalize{out, out, ops::NormKind::None, 0, gain});
  return of(*backend, out);
}

Matrix Matrix::rows_times(std::span<const float> factors) const {
  if (factors.empty()) return *this;
  std::vector<float> divisors(factors.size());
  std::ranges::transform(factors, divisors.begin(),
                         [](float x) { return x != 0 ? 1 / x : INFINITY; });
  const Tensor out = backend->clone(*this);
  backend->run(ops::Normalize{.x = out,
                              .out = out,
                              .kind = ops::NormKind::Rms,
                              .scale = backend->upload(divisors, 1),
                              .scale_given = true});
  return of(*backend, out);
}

Matrix Matrix::operator*(const Matrix& right) const {
  const Tensor out = backend->tensor(rows, right.cols);
  backend->run(ops::Product{*this, right, out});
  return of(*backend, out);
}

Matrix Matrix::operator-(const Matrix& right) const { return sum_of(*this, right, -1); }

Matrix Matrix::operator+(const Matrix& right) const { return sum_of(*this, right, 1); }

SmallMatrix Matrix::small() const {
  const std::vector<float> all = values();
  return {rows, cols, {all.begin(), all.end()}};
}

Matrix side_by_side(std::span<const Matrix> parts) {
  if (parts.size() == 1) return parts[0];
  Backend& backend = *parts[0].backend;
  const Tensor out = backend.tensor(parts[0].rows, parts[0].cols * std::ssize(parts));
  for (Index i = 0; i < std::ssize(parts); ++i)
    backend.run(ops::Combine{parts[i], out.col_range(i * parts[0].cols, parts[0].cols)});
  return Matrix::of(backend, out);
}

std::vector<float> lengths_of(const Matrix& rows) {
  const Tensor lengths = rows.backend->tensor(rows.rows, 1);
  rows.backend->run(ops::BlockNorms{rows.col_stride == 1 ? rows : rows.scaled_by({}), lengths});
  return rows.backend->download(lengths);
}

Matrix LowRank::reduced_on_left() const {
  return Matrix::of(*left.backend, gram_root(gram_of(left))) * right.transposed();
}

// Not that of rightᵀ left: rotating a product keeps its eigenvalues, but not its norm.
double LowRank::norm() const {
  const SmallMatrix a = gram_of(left);
  const SmallMatrix b = gram_of(right);
  return std::sqrt(
      std::max(std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0), 0.0));
}

// With B the reduced matrix, BᵀB is this one's own Gram matrix, and BBᵀ is small.
SingularTriples LowRank::svd() const {
  const SmallMatrix l = left.small();
  const SmallMatrix r = right.small();
  const SmallMatrix reduced = gram_root(l.transposed() * l) * r.transposed();
  const SymmetricEigen eigen = symmetric_eigen(reduced * reduced.transposed());
  SingularTriples out;
  for (const double square : eigen.values) {
    if (square > 1e-12 * eigen.values[0] && square > 0) out.values.push_back(std::sqrt(square));
  }
  const Index count = std::ssize(out.values);
  if (count == 0) return out;
  const auto divide_rows = [&](SmallMatrix& x, bool fix_sign) {
    x.rows = count;
    x.values.resize(count * x.cols);
    for (Index i = 0; i < count; ++i) {
      const auto row = std::span(x.values).subspan(i * x.cols, x.cols);
      const bool flip =
          fix_sign && std::ranges::max(row, {}, [](double value) { return std::abs(value); }) < 0;
      for (double& value : row) value /= flip ? -out.values[i] : out.values[i];
    }
  };
  SmallMatrix v = eigen.vectors * reduced;
  divide_rows(v, true);
  SmallMatrix u = v * r * l.transposed();
  divide_rows(u, false);
  out.left = Matrix::of(*left.backend, u);
  out.right = Matrix::of(*left.backend, v);
  return out;
}

std::vector<Entry> LowRank::largest_in_rows(Index each, const Task& task) const {
  const Index k = std::min(each, right.rows);
  const Index step = std::max<Index>(kTileValues / right.rows, 16);
  std::vector<Entry> entries;
  for (Index first = 0; first < left.rows; first += step) {
    task.report({"Searching the matrix", first, left.rows});
    const Matrix tile =
        left.row_range(first, std::min(step, left.rows - first)) * right.transposed();
    std::vector<std::int32_t> columns(tile.rows * k);
    std::vector<float> values(columns.size());
    left.backend->run(ops::TopK{tile, k, columns, values});
    for (Index i = 0; i < std::ssize(columns); ++i)
      entries.push_back({first + i / k, columns[i], values[i]});
  }
  return entries;
}

std::vector<Entry> largest(std::vector<Entry> entries, Index count) {
  std::erase_if(entries, [](const Entry& entry) { return std::isnan(entry.value); });
  const auto end = entries.begin() + std::min(count, std::ssize(entries));
  std::ranges::partial_sort(entries, end, {}, [](const Entry& entry) {
    return std::tuple(-entry.value, entry.row, entry.col);
  });
  return {entries.begin(), end};
}

}  // namespace residua
