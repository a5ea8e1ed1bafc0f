// For every family, with random gains and biases: the folded matrices rebuild what the forward pass
// computed. Differences between positions are compared, since folding leaves the biases out.

#include "engine/circuits/folded_model.h"

#include <numeric>

#include "engine/circuits/eigenvalues.h"
#include "engine/circuits/residual_stream.h"
#include "engine/circuits/skip_trigrams.h"
#include "engine/model/folding.h"
#include "engine/model/forward.h"
#include "engine/units/virtual_weights.h"
#include "tests/support/brute_force.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using enum SiteKind;

class FoldedModelTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_;
  std::unique_ptr<FoldedModel> folded_;
  const Architecture* a_ = nullptr;
  const std::vector<TokenId> ids_{3, 9, 27, 5, 11, 30};

  Matrix site(SiteKind kind, Index layer, const std::vector<Edit>& edits = {}) const {
    const Site wanted{kind, layer};
    return Matrix::of(*model_->backend,
                      forward(*model_, RowPlan{.ids = ids_, .edits = edits, .keep = {{wanted}}})
                          .sites.at(wanted));
  }

  Matrix input(SiteKind normalized, SiteKind bare, Index layer) const {
    return site(has_site(*a_, {normalized, layer}) ? normalized : bare, layer);
  }
  static Matrix varying(const Matrix& x) { return x - x.row_range(0, 1); }
  Matrix as_written(const Matrix& x) const { return centres_writes(*a_) ? x.centred() : x; }

  // Each row times the scale that a norm took from it.
  Matrix unscaled(const Matrix& x, SiteKind scale, Index layer) const {
    return has_site(*a_, {scale, layer})
               ? x.transposed()
                     .scaled_by(site(scale, layer).transposed().scaled_by({}))
                     .transposed()
               : x;
  }

  Matrix all_tokens(bool normed) const {
    return folded_->token_vectors(normed ? Embedding::Normed : Embedding::Raw, {});
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase_data() { add_model_rows(); }

  void init() {
    QFETCH_GLOBAL(const QString, folder);
    model_ = open_model({folder.toStdString()});
    folded_ = std::make_unique<FoldedModel>(model_);
    a_ = &model_->architecture;
  }

  // A score is bilinear in its two inputs, so its second difference is their differences through
  // QK.
  void qk_rebuilds_the_scores() {
    constexpr Index kQuery = 5;
    constexpr Index kKey = 3;
    const Matrix x = input(Ln1Normalized, ResidPre, 1);
    const Site entry{has_site(*a_, {Ln1Normalized, 1}) ? Ln1Normalized : ResidPre, 1};
    std::vector<Edit> frozen;
    const Tensor ones = model_->backend->upload(std::vector<float>(6 * a_->n_heads, 1), 1);
    for (const Site scale : {Site{QNormScale, 1}, Site{KNormScale, 1}}) {
      if (a_->qk_norm)
        frozen.push_back(
            {scale, Edit::Mode::Replace, ones.row_range(0, site_shape(*a_, scale, 6)[0])});
    }
    for (Index head = 0; head < a_->n_heads; ++head) {
      const auto score = [&](Index query, Index key) {
        std::vector<Edit> edits = frozen;
        edits.push_back({entry, Edit::Mode::Replace, x.row_range(query, 1), kQuery});
        edits.push_back({entry, Edit::Mode::Replace, x.row_range(key, 1), kKey});
        const float capped = site(Scores, 1, edits).row_range(head * 6 + kQuery, 1).values()[kKey];
        return (a_->score_cap > 0 ? a_->score_cap * std::atanh(capped / a_->score_cap) : capped) /
               a_->attention[1].scale;
      };
      const Matrix query = x.row_range(1, 1) - x.row_range(2, 1);
      const Matrix key = x.row_range(3, 1) - x.row_range(4, 1);
      CHECK_NEAR(
          (folded_->qk({1, head}, kQuery - kKey).applied_to(query) * key.transposed()).values(),
          score(1, 3) - score(1, 4) - score(2, 3) + score(2, 4), 2e-3);
    }
  }

  void ov_rebuilds_the_attention_output() {
    const Matrix x = input(Ln1Normalized, ResidPre, 1);
    Matrix rest = as_written(unscaled(site(AttnOut, 1), Ln1PostScale, 1));
    for (Index head = 0; head < a_->n_heads; ++head)
      rest = rest - folded_->ov({1, head}).applied_to(site(Pattern, 1).row_range(head * 6, 6) * x);
    CHECK_NEAR(varying(rest).values(), std::vector<float>(6 * a_->d_model), 2e-4);
  }

  void the_neurons_weights_rebuild_the_mlp() {
    if (a_->mlp == MlpKind::None) return;
    CHECK_NEAR(varying(input(Ln2Normalized, ResidMid, 1) * folded_->neuron_inputs(1).transposed())
                   .values(),
               varying(site(MlpPre, 1)).values(), 1e-4);
    const Matrix neurons = a_->mlp_norm ? site(MlpLnNormalized, 1) : site(MlpPost, 1);
    CHECK_NEAR(varying(neurons * folded_->neuron_outputs(1)).values(),
               varying(as_written(unscaled(site(MlpOut, 1), Ln2PostScale, 1))).values(), 2e-4);
  }

  void the_embedding_and_unembedding_rebuild_their_ends() {
    CHECK_NEAR(all_tokens(false).picked(ids_).values(), as_written(site(Embed, 0)).values(), 1e-5);
    const Matrix last =
        has_site(*a_, {FinalNormalized}) ? site(FinalNormalized, 0) : site(UnembedIn, 0);
    const Matrix logits =
        site(UnembedIn, 0) * Matrix::of(*model_->backend, model_->weights.unembed.matrix);
    const std::vector<float> expected =
        varying(a_->logit_cap > 0 ? logits : logits.centred()).values();
    CHECK_NEAR(varying(folded_->logits(last)).values(), expected, 1e-4);
    CHECK_NEAR(varying(last * folded_->unembedding(0, a_->d_vocab).transposed()).values(), expected,
               1e-4);
  }

  void tables_equal_the_dense_circuits() {
    const Matrix tokens = all_tokens(true);
    const TrigramRequest request{
        {.head = {1, 1}, .embedding = Embedding::Normed, .distance = 2, .summed = {{1, 0}}},
        QkBaseline::Mean,
        3};
    const Matrix qk =
        folded_->qk({1, 1}, 2).applied_to(tokens) * (tokens - tokens.mean_row()).transposed();
    const auto ov_of = [&](HeadId id) {
      return folded_->ov(id).applied_to(tokens) * folded_->unembedding(0, a_->d_vocab).transposed();
    };
    const Matrix ov = ov_of({1, 1}) - (ov_of({1, 0}) - ov_of({1, 0}) - ov_of({1, 0}));
    const auto miss = [](const std::vector<TokenValue>& top, const Matrix& row) {
      const std::vector<float> values = row.values();
      return std::abs(top[0].value - std::ranges::max(values)) +
             std::abs(top[2].value - values[top[2].id]);
    };
    const SkipTrigrams table = skip_trigrams(*folded_, request, Side::Source, 7);
    QVERIFY(miss(table.destinations, qk.col_range(7, 1)) < 1e-3 &&
            miss(table.outs, ov.row_range(7, 1)) < 1e-3);
    QVERIFY(miss(skip_trigrams(*folded_, request, Side::Destination, 7).sources,
                 qk.row_range(7, 1)) < 1e-3);
    QVERIFY(miss(skip_trigrams(*folded_, request, Side::Out, 7).sources, ov.col_range(7, 1)) <
            1e-3);

    const auto among = [](const Matrix& whole, const std::vector<TokenId>& ids) {
      return whole.picked(ids).transposed().picked(ids).transposed().values();
    };
    CHECK_NEAR(token_table(*folded_, request, false, ids_), among(qk, ids_), 1e-3);
    CHECK_NEAR(token_table(*folded_, request, true, ids_), among(ov, ids_), 1e-3);
    const LargestEntries entries = largest_entries(*folded_, request, nullptr);
    CHECK_NEAR(entries.qk[0].value,
               std::ranges::max(among(qk, model_->vocabulary.ordinary_tokens())), 1e-3);
    CHECK_NEAR(entries.ov[0].value,
               std::ranges::max(among(ov, model_->vocabulary.ordinary_tokens())), 1e-3);
    CHECK_NEAR(ov.row_range(entries.ov[1].row, 1).values()[entries.ov[1].col], entries.ov[1].value,
               1e-3);
  }

  void full_circuits_eigenvalues_equal_the_dense_ones() {
    if (a_->d_vocab > 100) return;
    const Matrix tokens = all_tokens(false);
    const Matrix through = folded_->ov({0, 1}).applied_to(tokens);
    const std::array dense{
        folded_->ov({1, 0}).applied_to(through) * folded_->unembedding(0, a_->d_vocab).transposed(),
        folded_->qk({1, 0}).applied_to(tokens) * through.transposed()};
    for (const int i : {0, 1}) {
      const HeadSpectrum found =
          head_spectra(*folded_, {kCircuits[i + 1], Embedding::Raw, HeadId{0, 1}}).heads[0];
      CHECK_NEAR(static_cast<float>(found.positivity),
                 static_cast<float>(positivity_of(eigenvalues_of(dense[i].small()))), 1e-3);
    }
  }

  void the_stream_s_numbers_equal_dense_ones() {
    const VirtualWeights weights = virtual_weights(*folded_, Component::parse("0.1", true, *a_),
                                                   Component::parse("1.0.v", false, *a_), 2);
    const std::vector<float> dense =
        (folded_->ov({0, 1}).right.transposed() * folded_->ov({1, 0}).left).values();
    CHECK_NEAR((std::vector{weights.highest[0].value, weights.lowest[0].value,
                            static_cast<float>(weights.norm)}),
               (std::vector{
                   std::ranges::max(dense), std::ranges::min(dense),
                   std::sqrt(std::inner_product(dense.begin(), dense.end(), dense.begin(), 0.0F))}),
               1e-4);
    const StreamSpectra spectra = stream_spectra(*folded_);
    const double squared = LowRank{all_tokens(false), all_tokens(false)}.svd().values[0];
    CHECK_NEAR(spectra.embedding[0], static_cast<float>(std::sqrt(squared)), 1e-3);
    CHECK_NEAR(std::reduce(spectra.unembedding_share.begin(), spectra.unembedding_share.end()), 1,
               1e-4);
    for (const Entry& neuron : clean_up(*folded_, 2, 0).neurons) {
      const Matrix in = folded_->neuron_inputs(neuron.row).row_range(neuron.col, 1);
      const Matrix out = folded_->neuron_outputs(neuron.row).row_range(neuron.col, 1);
      const auto dot = [](const Matrix& x, const Matrix& y) {
        return (x * y.transposed()).values()[0];
      };
      CHECK_NEAR(neuron.value, dot(in, out) / std::sqrt(dot(in, in) * dot(out, out)), 1e-4);
    }
  }
};

REGISTER_TEST(FoldedModelTest)
#include "folded_model_test.moc"
