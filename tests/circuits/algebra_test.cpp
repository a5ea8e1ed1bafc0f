// Each low-rank shortcut against the dense product, in double precision.

#include "engine/circuits/algebra.h"

#include <numeric>

#include "engine/circuits/composition.h"
#include "engine/compute/device.h"
#include "engine/core/random.h"
#include "tests/support/checks.h"

using namespace residua;

namespace {

double norm_of(const SmallMatrix& x) {
  return std::sqrt(std::inner_product(x.values.begin(), x.values.end(), x.values.begin(), 0.0));
}

std::vector<float> floats(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

SmallMatrix dense(const LowRank& x) { return x.left.small() * x.right.small().transposed(); }

}  // namespace

class AlgebraTest : public QObject {
  Q_OBJECT

  std::shared_ptr<Backend> backend_ = open_device(Device::Cpu);
  Random random_{0};

  Matrix matrix(Index rows, Index cols, const std::vector<double>& values) {
    return Matrix::of(*backend_, SmallMatrix{rows, cols, values});
  }

  Matrix random_matrix(Index rows, Index cols) {
    std::vector<double> values(rows * cols);
    for (double& value : values) value = random_.uniform(-1, 1);
    return random_.below(2) == 0 ? matrix(rows, cols, values)
                                 : matrix(cols, rows, values).transposed();
  }

  LowRank random_product(Index rows, Index cols, Index rank) {
    return {random_matrix(rows, rank), random_matrix(cols, rank)};
  }

 private slots:
  void products_norms_and_searches() {
    for (int trial = 0; trial < 30; ++trial) {
      const Index inner = 1 + random_.below(20);
      const LowRank a = random_product(1 + random_.below(20), inner, 1 + random_.below(8));
      const LowRank b = random_product(inner, 1 + random_.below(20), 1 + random_.below(8));
      const SmallMatrix whole = dense(a);
      CHECK_NEAR(floats(dense(a.then(b)).values), floats((whole * dense(b)).values), 1e-4);
      CHECK_NEAR(static_cast<float>(a.norm() / norm_of(whole)), 1, 1e-4);
      std::vector<float> found;
      for (const Entry& entry : largest(a.largest_in_rows(3, {}), 3))
        found.push_back(static_cast<float>(whole.at(entry.row, entry.col)));
      std::vector<float> sorted = floats(whole.values);
      std::ranges::sort(sorted, std::greater());
      sorted.resize(std::min<std::size_t>(sorted.size(), 3));
      CHECK_NEAR(found, sorted, 1e-5);
    }
  }

  // The sums of the eigenvalues' powers are the traces of the matrix's.
  void eigenvalues() {
    for (int trial = 0; trial < 20; ++trial) {
      const Index size = 2 + random_.below(12);
      const LowRank x = random_product(size, size, 1 + random_.below(5));
      const Spectrum values = x.eigenvalues();
      SmallMatrix power = dense(x);
      for (int exponent = 1; exponent <= 5; ++exponent, power = power * dense(x)) {
        std::complex<double> gap = 0;
        for (const std::complex<double> z : values) gap += std::pow(z, exponent);
        for (Index i = 0; i < size; ++i) gap -= power.at(i, i);
        QVERIFY(std::abs(gap) < 1e-4 * (1 + norm_of(power)));
      }
      QVERIFY(std::ranges::is_sorted(values, std::greater(),
                                     [](std::complex<double> z) { return std::abs(z); }));
    }
    CHECK_NEAR(static_cast<float>(positivity_of(eigenvalues_of({2, 2, {2, 0, 0, -1}}))), 1.0F / 3,
               1e-7);
    QVERIFY(std::isnan(positivity_of(eigenvalues_of({2, 2, {0, 0, 0, 0}}))));
  }

  void singular_triples_rebuild_the_matrix() {
    for (int trial = 0; trial < 20; ++trial) {
      // The rank may be more than either side.
      const LowRank x =
          random_product(1 + random_.below(9), 1 + random_.below(9), 1 + random_.below(6));
      const SingularTriples svd = x.svd();
      const Index count = std::min({x.left.rows, x.right.rows, x.left.cols});
      QCOMPARE(std::ssize(svd.values), count);
      CHECK_NEAR(floats(dense({svd.left.transposed().scaled_by(matrix(1, count, svd.values)),
                               svd.right.transposed()})
                            .values),
                 floats(dense(x).values), 1e-5);
      std::vector<float> identity(count * count);
      for (Index i = 0; i < count; ++i) identity[i * count + i] = 1;
      for (const Matrix& side : {svd.left, svd.right})
        CHECK_NEAR((side * side.transposed()).values(), identity, 1e-5);
    }
    const SingularTriples svd = LowRank{matrix(3, 3, {0, 3, 0, 0, 0, 2, 1, 0, 0}),
                                        matrix(3, 3, {1, 0, 0, 0, 1, 0, 0, 0, 1})}
                                    .svd();
    CHECK_NEAR(floats(svd.values), (std::vector<float>{3, 2, 1}), 1e-6);
    CHECK_NEAR(svd.right.row_range(0, 1).values(), (std::vector<float>{0, 1, 0}), 1e-6);
  }

  void composition_scores_equal_the_dense_norms() {
    // One width within a tile, and one across three.
    for (const Index width : {7, 260}) {
      const std::array writers{random_product(5, width, 3), random_product(9, width, 3)};
      const std::array readers{random_product(width, 6, 4), random_product(width, 2, 4),
                               random_product(width, 8, 4)};
      std::vector<float> expected;
      for (const LowRank& a : writers) {
        for (const LowRank& b : readers)
          expected.push_back(static_cast<float>(norm_of(dense(a) * dense(b)) / norm_of(dense(a)) /
                                                norm_of(dense(b))));
      }
      CHECK_NEAR(composition_scores([&](Index i) { return writers[i]; }, 2,
                                    [&](Index i) { return readers[i]; }, 3),
                 expected, 1e-5);
    }
  }

  // Head 1 reads e1 and writes e2. Head 2's query is e3, its key e2 and its value e1.
  void composition_of_unit_vectors() {
    const std::array e{matrix(3, 1, {1, 0, 0}), matrix(3, 1, {0, 1, 0}), matrix(3, 1, {0, 0, 1})};
    const std::array<LowRank, 3> readers{{{e[2], e[1]}, {e[1], e[2]}, {e[0], e[2]}}};
    CHECK_NEAR(composition_scores([&](Index) { return LowRank{e[0], e[1]}; }, 1,
                                  [&](Index i) { return readers[i]; }, 3),
               (std::vector<float>{0, 1, 0}), 1e-6);
  }
};

REGISTER_TEST(AlgebraTest)
#include "algebra_test.moc"
