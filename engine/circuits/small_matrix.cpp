#include "engine/circuits/small_matrix.h"

#include <algorithm>

#include <Eigen/Eigenvalues>

#include "engine/core/error.h"

namespace residua {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::MatrixXd dense(const SmallMatrix& x) {
  return Eigen::Map<const RowMajor>(x.values.data(), x.rows, x.cols);
}

SmallMatrix small(const RowMajor& x) {
  return {x.rows(), x.cols(), {x.data(), x.data() + x.size()}};
}

void require_success(Eigen::ComputationInfo info) {
  if (info != Eigen::Success)
    throw Error("An eigenvalue problem did not converge",
                "The weights may be too large for float32: check them");
}

}  // namespace

SmallMatrix SmallMatrix::transposed() const { return small(dense(*this).transpose()); }

SmallMatrix SmallMatrix::operator*(const SmallMatrix& right) const {
  const Eigen::MatrixXd product = dense(*this) * dense(right);
  return small(product);
}

Spectrum eigenvalues_of(const SmallMatrix& square) {
  Eigen::EigenSolver<Eigen::MatrixXd> solver;
  solver.setMaxIterations(400 * square.rows).compute(dense(square), false);
  require_success(solver.info());
  Spectrum values(solver.eigenvalues().begin(), solver.eigenvalues().end());
  std::ranges::sort(values, std::greater(),
                    [](std::complex<double> z) { return std::pair(std::abs(z), z.imag()); });
  return values;
}

SymmetricEigen symmetric_eigen(const SmallMatrix& symmetric, bool with_vectors) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      dense(symmetric), with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  require_success(solver.info());
  const Eigen::VectorXd values = solver.eigenvalues().reverse();
  return {
      {values.begin(), values.end()},
      with_vectors ? small(solver.eigenvectors().rowwise().reverse().transpose()) : SmallMatrix{}};
}

// Cholesky's, on the largest pivot each time, until what is left is rounding.
SmallMatrix gram_root(const SmallMatrix& gram) {
  Eigen::MatrixXd rest = dense(gram);
  RowMajor root = RowMajor::Zero(gram.rows, gram.rows);
  const double floor = 1e-14 * rest.diagonal().maxCoeff();
  for (Index row = 0; row < gram.rows; ++row) {
    Eigen::Index pivot = 0;
    const double largest = rest.diagonal().maxCoeff(&pivot);
    if (largest <= floor) break;
    const Eigen::VectorXd step = rest.col(pivot) / std::sqrt(largest);
    root.row(row) = step;
    rest.noalias() -= step * step.transpose();
  }
  return small(root);
}

}  // namespace residua
