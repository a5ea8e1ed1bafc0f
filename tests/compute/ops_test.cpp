// Each operation against plain loops in double precision, on every instruction set that this
// processor has. The sizes straddle vector widths and block sizes.

#include <bit>
#include <numbers>
#include <numeric>

#include <hwy/targets.h>

#include <QFloat16>

#include "engine/compute/device.h"
#include "engine/core/random.h"
#include "tests/support/checks.h"

using namespace residua;
using ops::Activation;

namespace {

using Values = std::vector<float>;
constexpr float kMasked = -std::numeric_limits<float>::infinity();

template <class Entry>
Values table(Index rows, Index cols, Entry entry) {
  Values values;
  for (Index i = 0; i < rows * cols; ++i)
    values.push_back(static_cast<float>(entry(i / cols, i % cols)));
  return values;
}

template <class Term>
double sum(Index count, Term term) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return total;
}

double activation(Activation kind, double x) {
  switch (kind) {
    case Activation::Gelu:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::GeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::Relu:
      return std::max(x, 0.0);
    case Activation::Silu:
      return x / (1 + std::exp(-x));
    default:
      return 3 * std::tanh(x / 3);
  }
}

// A matrix on the backend, and the same numbers on the host.
struct Matrix {
  Weight view;
  Values values;
  bool flipped = false;

  double operator()(Index i, Index j) const {
    return values[flipped ? j * view.rows + i : i * view.cols + j];
  }
};

}  // namespace

class OpsTest : public QObject {
  Q_OBJECT

  std::shared_ptr<Backend> backend_ = open_device(Device::Cpu);
  Random random_{0};

  // Sixty-fourths of the bound, which each precision holds exactly.
  Matrix random_matrix(Index rows, Index cols, float bound = 1, DType type = DType::F32,
                       bool flipped = false) {
    Matrix m{.flipped = flipped};
    m.values = table(rows, cols, [&](Index, Index) {
      return bound * static_cast<float>(random_.below(129) - 64) / 64;
    });
    std::vector<std::uint16_t> halves;
    for (const float value : m.values) {
      halves.push_back(type == DType::F16 ? std::bit_cast<std::uint16_t>(qfloat16(value))
                                          : std::bit_cast<std::uint32_t>(value) >> 16);
    }
    const Index bytes = rows * cols * width_of(type);
    const Buffer buffer = backend_->allocate(bytes, Backend::Lifetime::Scratch);
    backend_->copy_in(type == DType::F32 ? static_cast<void*>(m.values.data()) : halves.data(),
                      buffer.get(), bytes);
    m.view = {{buffer.get(), type, rows, cols, flipped ? 1 : cols, flipped ? rows : 1}, buffer};
    return m;
  }

  Tensor filled(Index rows, Index cols, float value = NAN) {
    return backend_->upload(Values(rows * cols, value), cols);
  }
  Values read(const ConstView& x) { return backend_->download(x); }

  void check_attention(Index n, Index start, Index window, float cap) {
    constexpr Index kHeads = 4;
    constexpr Index kWidth = 5;
    const Index keys = start + n;
    const Matrix q = random_matrix(n, kHeads * kWidth, 2);
    const Matrix k = random_matrix(keys, 2 * kWidth, 2);
    const Matrix v = random_matrix(keys, 2 * kWidth);
    const Values scores = table(kHeads * n, keys, [&](Index row, Index key) -> double {
      const Index back = start + row % n - key;
      if (back < 0 || (window > 0 && back >= window)) return kMasked;
      const double score =
          0.5 * sum(kWidth, [&](Index d) {
            return q(row % n, row / n * kWidth + d) * k(key, row / n / 2 * kWidth + d);
          });
      return cap > 0 ? cap * std::tanh(score / cap) : score;
    });
    const auto weight = [&](Index row, Index key) {
      return std::exp(double{scores[row * keys + key]});
    };
    const Values totals = table(kHeads * n, 1, [&](Index row, Index) {
      return sum(keys, [&](Index key) { return weight(row, key); });
    });
    const Values pattern = table(
        kHeads * n, keys, [&](Index row, Index key) { return weight(row, key) / totals[row]; });
    const Values z = table(n, kHeads * kWidth, [&](Index i, Index col) {
      const Index head = col / kWidth;
      return sum(keys, [&](Index key) {
        return pattern[(head * n + i) * keys + key] * v(key, head / 2 * kWidth + col % kWidth);
      });
    });

    const Tensor z_alone = filled(n, kHeads * kWidth);
    const Tensor z_kept = filled(n, kHeads * kWidth);
    const Tensor scores_out = filled(kHeads * n, keys);
    const Tensor pattern_out = filled(kHeads * n, keys);
    const auto prefix = [&](const Matrix& m) {
      return start > 0 ? m.view.row_range(0, start) : ConstView{};
    };
    std::vector<ops::AttentionRow> rows(
        2, {q.view, k.view.row_range(start, n), v.view.row_range(start, n), prefix(k), prefix(v),
            z_alone});
    rows[1].z = z_kept;
    rows[1].scores = scores_out;
    rows[1].pattern = pattern_out;
    backend_->run(ops::Attention{rows, kWidth, 0.5F, cap, window});
    CHECK_NEAR(read(scores_out), scores, 1e-5);
    CHECK_NEAR(read(pattern_out), pattern, 1e-5);
    CHECK_NEAR(read(z_alone), z, 1e-5);
    CHECK_NEAR(read(z_kept), z, 1e-5);
  }

 private slots:
  void initTestCase_data() {
    QTest::addColumn<qint64>("target");
    for (const auto target : hwy::SupportedAndGeneratedTargets())
      QTest::newRow(hwy::TargetName(target)) << qint64{target};
  }

  void init() {
    QFETCH_GLOBAL(const qint64, target);
    hwy::SetSupportedTargetsForTest(target);
  }

  void product() {
    for (const auto& [m, k, n] :
         {std::array<Index, 3>{1, 1, 1}, {1, 70, 33}, {5, 17, 530}, {3, 600, 7}, {67, 9, 35}}) {
      for (int form = 0; form < 12; ++form) {
        const Matrix a = random_matrix(m, k, 1, DType::F32, form % 2 == 1);
        const Matrix b = random_matrix(k, n, 1, static_cast<DType>(form / 4), form / 2 % 2 == 1);
        const Matrix bias = random_matrix(1, n);
        const bool accumulate = form % 3 == 0;
        // The column on each side must stay as it is.
        const Tensor wide = filled(m, n + 2, 7);
        backend_->run(ops::Product{a.view, b.view, wide.col_range(1, n), bias.view, accumulate});
        const Values expected = table(m, n + 2, [&, depth = k, last = n](Index i, Index j) {
          if (j == 0 || j > last) return 7.0;
          return (accumulate ? 7 : 0) + bias(0, j - 1) +
                 sum(depth, [&](Index d) { return a(i, d) * b(d, j - 1); });
        });
        CHECK_NEAR(read(wide), expected, 1e-4);
      }
    }
  }

  void batched_product() {
    const Matrix a = random_matrix(4, 3 * 5);
    const Matrix b = random_matrix(3 * 5, 6, 1, DType::BF16);
    const Tensor out = filled(4, 3 * 6);
    backend_->run(ops::Product{a.view.col_range(0, 5),
                               b.view.row_range(0, 5),
                               out.col_range(0, 6),
                               {},
                               false,
                               3,
                               5,
                               30,
                               6});
    const Values expected = table(4, 18, [&](Index i, Index j) {
      return sum(5, [&](Index d) { return a(i, j / 6 * 5 + d) * b(j / 6 * 5 + d, j % 6); });
    });
    CHECK_NEAR(read(out), expected, 1e-5);
  }

  void gather_and_combine() {
    const std::vector<std::int32_t> picks{4, 0, 4};
    for (int form = 0; form < 6; ++form) {
      const Matrix x = random_matrix(5, 19, 1, static_cast<DType>(form / 2), form % 2 == 1);
      const Tensor out = filled(3, 19);
      backend_->run(ops::Gather{x.view, picks, out, 2});
      backend_->run(ops::Combine{x.view.row_range(1, 1).repeated(3), out, -3, true});
      CHECK_NEAR(read(out),
                 table(3, 19, [&](Index i, Index j) { return 2 * x(picks[i], j) - 3 * x(1, j); }),
                 0);
    }
  }

  void half_precision_extremes() {
    const std::array<std::uint16_t, 4> bits{0x0001, 0x83FF, 0x7BFF, 0x0400};
    const Buffer buffer = backend_->allocate(8, Backend::Lifetime::Scratch);
    backend_->copy_in(bits.data(), buffer.get(), 8);
    QCOMPARE(read({buffer.get(), DType::F16, 1, 4, 4}),
             (Values{0x1p-24F, -0x3FFp-24F, 65504, 0x1p-14F}));
  }

  void normalize() {
    for (const auto kind : {ops::NormKind::Layer, ops::NormKind::Rms}) {
      const Matrix x = random_matrix(3, 37, 4);
      const Matrix gain = random_matrix(1, 37);
      const Matrix bias = random_matrix(1, 37);
      const auto centred = [&](Index i, Index j) {
        return x(i, j) -
               (kind == ops::NormKind::Layer ? sum(37, [&](Index d) { return x(i, d); }) / 37 : 0);
      };
      const auto scale = [&](Index i, Index) {
        return std::sqrt(sum(37, [&](Index d) { return std::pow(centred(i, d), 2); }) / 37 + 0.25);
      };
      const Tensor out = filled(3, 37);
      const Tensor scales = filled(3, 1);
      backend_->run(ops::Normalize{x.view, out, kind, 0.25F, gain.view, bias.view, scales});
      CHECK_NEAR(read(scales), table(3, 1, scale), 1e-5);
      CHECK_NEAR(read(out),
                 table(3, 37,
                       [&](Index i, Index j) {
                         return centred(i, j) / scale(i, 0) * gain(0, j) + bias(0, j);
                       }),
                 1e-5);
    }
  }

  void activate() {
    for (const float bound : {4.0F, 256.0F}) {
      const Matrix x = random_matrix(3, 67, bound);
      const Matrix gate = random_matrix(3, 67);
      const Tensor out = filled(3, 67);
      for (const auto kind : {Activation::Gelu, Activation::GeluTanh, Activation::Relu,
                              Activation::Silu, Activation::SoftCap}) {
        backend_->run(ops::Activate{x.view, out, kind, gate.view, 3});
        CHECK_NEAR(
            read(out),
            table(3, 67, [&](Index i, Index j) { return activation(kind, x(i, j)) * gate(i, j); }),
            4e-7 * bound);
      }
      backend_->run(ops::Activate{x.view, out, Activation::Solu});
      const Values solu = table(3, 67, [&](Index i, Index j) {
        return x(i, j) / sum(67, [&](Index d) { return std::exp(x(i, d) - x(i, j)); });
      });
      CHECK_NEAR(read(out), solu, 1e-6 * bound);
    }
  }

  void the_two_gelus_differ() {
    const Tensor x = filled(1, 1, -2.7F);
    const Tensor out = filled(1, 1);
    backend_->run(ops::Activate{x, out, Activation::Gelu});
    CHECK_NEAR(read(out), -0.0093608F, 5e-7);
    backend_->run(ops::Activate{x, out, Activation::GeluTanh});
    CHECK_NEAR(read(out), -0.0088876F, 5e-7);
  }

  void rotate() {
    const std::vector<std::int32_t> positions{0, 1, 100'000};
    const Values frequencies{1, 0.125F};
    for (const bool adjacent : {false, true}) {
      const Matrix x = random_matrix(3, 12);
      const Tensor out = backend_->clone(x.view);
      backend_->run(ops::Rotate{out, 6, positions, frequencies, adjacent});
      const Values expected = table(3, 12, [&](Index i, Index j) {
        const Index d = j % 6;
        if (d >= 4) return x(i, j);
        const double angle = positions[i] * double{frequencies[adjacent ? d / 2 : d % 2]};
        const bool first = adjacent ? d % 2 == 0 : d < 2;
        const Index gap = adjacent ? 1 : 2;
        return x(i, j) * std::cos(angle) +
               (first ? -x(i, j + gap) : x(i, j - gap)) * std::sin(angle);
      });
      CHECK_NEAR(read(out), expected, 1e-6);
    }
  }

  void attention() {
    check_attention(1, 0, 0, 0);
    check_attention(7, 3, 0, 2);
    check_attention(140, 0, 0, 0);
    check_attention(135, 20, 9, 0);
  }

  void the_mask_holds_below_any_score() {
    const Tensor q = filled(3, 1, 1);
    const Tensor k = backend_->upload(Values{-110000, -110001, 0}, 1);
    const Tensor pattern = filled(3, 3);
    const std::array<ops::AttentionRow, 1> rows{{{.q = q, .k = k, .pattern = pattern}}};
    backend_->run(ops::Attention{rows, 1});
    CHECK_NEAR(read(pattern.block(1, 0, 1, 2)), (Values{0.7311F, 0.2689F}), 1e-4);
    QCOMPARE(read(pattern)[5], 0.0F);
  }

  void predict() {
    const Matrix logits = random_matrix(2, 300, 128);
    const std::vector<std::int32_t> targets{299, -1};
    Values target_log_probs(2);
    std::vector<std::int32_t> top(2 * 9);
    Values top_log_probs(top.size());
    backend_->run(ops::Predict{logits.view, targets, target_log_probs, 9, top, top_log_probs});
    const auto log_prob = [&](Index i, Index j) {
      return static_cast<float>(
          logits(i, j) - std::log(sum(300, [&](Index d) { return std::exp(logits(i, d)); })));
    };
    CHECK_NEAR(target_log_probs[0], log_prob(0, 299), 2e-5);
    QVERIFY(std::isnan(target_log_probs[1]));
    std::vector<std::int32_t> order(300);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](Index j) { return logits(1, j); });
    QVERIFY(std::equal(top.begin() + 9, top.end(), order.begin()));
    CHECK_NEAR(top_log_probs,
               table(2, 9, [&](Index i, Index j) { return log_prob(i, top[i * 9 + j]); }), 2e-5);
  }

  void block_norms() {
    const Matrix x = random_matrix(3, 2 * 19);
    const Tensor out = filled(3, 2);
    for (const bool centre : {false, true}) {
      backend_->run(ops::BlockNorms{x.view, out, centre});
      const Values expected = table(3, 2, [&](Index i, Index j) {
        const double mean = centre ? sum(19, [&](Index d) { return x(i, j * 19 + d); }) / 19 : 0;
        return std::sqrt(sum(19, [&](Index d) { return std::pow(x(i, j * 19 + d) - mean, 2); }));
      });
      CHECK_NEAR(read(out), expected, 1e-5);
    }
  }

  void max_pool() {
    const Matrix x = random_matrix(20, 20);
    const Values weights = table(1, 20, [](Index, Index j) { return j % 5; });
    const Tensor column = backend_->upload(weights, 1);
    const Tensor out = filled(7, 7);
    backend_->run(ops::MaxPool{x.view, out, 3, ConstView(column).transposed()});
    Values expected(49, kMasked);
    for (Index i = 0; i < 400; ++i) {
      float& cell = expected[i / 20 / 3 * 7 + i % 20 / 3];
      cell = std::max(cell, x.values[i] * weights[i % 20]);
    }
    CHECK_NEAR(read(out), expected, 0);
  }

  void shapes_are_checked() {
    const Tensor x = filled(2, 3);
    QVERIFY_THROWS_EXCEPTION(std::logic_error, backend_->run(ops::Product{x, x, x}));
    const std::vector<std::int32_t> outside{0, 2};
    QVERIFY_THROWS_EXCEPTION(std::logic_error, backend_->run(ops::Gather{x, outside, x}));
  }
};

QTEST_GUILESS_MAIN(OpsTest)
#include "ops_test.moc"
