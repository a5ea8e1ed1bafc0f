#include "engine/circuits/folded_model.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/error.h"
#include "engine/model/fingerprint.h"
#include "engine/model/folding.h"
#include "engine/model/forward.h"
#include "engine/model/head_reader.h"

namespace residua {

Matrix through_norm(const Matrix& directions, const Norm& norm, NormKind kind) {
  const Matrix scaled = directions.scaled_by(norm.gain);
  return kind == NormKind::Layer ? scaled.centred() : scaled;
}

Matrix after_norm(const Matrix& x, const Norm& norm, NormKind kind) {
  return (kind == NormKind::Layer ? x.centred() : x).scaled_by(norm.gain);
}

void for_each_stretch(Index size, const char* stage, const Task& task,
                      const std::function<void(Index, Index)>& use) {
  constexpr Index kStretch = 1024;
  for (Index first = 0; first < size; first += kStretch) {
    task.report({stage, first, size});
    use(first, std::min(kStretch, size - first));
  }
}

Provenance FoldedModel::provenance() const {
  Provenance provenance = model_->provenance(false);
  provenance.folded = folded_;
  return provenance;
}

std::string FoldedModel::cache_key() const {
  // A config can change how the same file is read; the first embedding shows if it is transposed.
  return fmt::format("{} {} {} {} {} | {} | {}", version(), model_->weights_hash,
                     model_->backend->name(), key_of(model_->backend->precision()), folded_,
                     fingerprint(architecture()), embedding(0, 1).values());
}

// [d_model, d_head]: what a head reads at `position`, but for biases and the norms' scales.
Matrix FoldedModel::head_columns(HeadId head, HeadInput input, Index position) const {
  const HeadReader reader(*model_, head, input);
  Matrix columns =
      as_reader(matrix(reader.projection.matrix).transposed(), reader.norm, architecture().norm)
          .transposed();
  if (folded_ && reader.has_own_norm) columns = columns.scaled_by(reader.own_norm.gain);
  if (reader.rotary == nullptr || (position == 0 && reader.rotary->magnitude == 1)) return columns;
  const Tensor turned = model_->backend->clone(columns);
  reader.rotate(turned, std::vector(turned.rows, static_cast<std::int32_t>(position)));
  return Matrix::of(*model_->backend, turned);
}

Matrix FoldedModel::as_reader(const Matrix& directions, const Norm& norm, NormKind kind) const {
  return folded_ ? through_norm(directions, norm, kind) : directions.scaled_by({});
}

Matrix FoldedModel::as_writer(const Matrix& directions, const Norm& output_norm) const {
  const Architecture& a = architecture();
  const bool normed = folded_ && a.has_output_norms() && output_norm.gain;
  const Matrix scaled =
      normed ? after_norm(directions, output_norm, a.output_norm) : directions.scaled_by({});
  return folded_ && centres_writes(a) ? scaled.centred() : scaled;
}

LowRank FoldedModel::qk(HeadId head, Index distance) const {
  return {head_columns(head, HeadInput::Q, distance), head_columns(head, HeadInput::K)};
}

LowRank FoldedModel::positional_qk(HeadId head) const {
  return architecture().positions == Positions::Shortformer && folded_
             ? FoldedModel(model_, false).qk(head)
             : qk(head);
}

LowRank FoldedModel::ov(HeadId head) const {
  const Architecture& a = architecture();
  const LayerWeights& w = model_->weights.layers[head.layer];
  return {head_columns(head, HeadInput::V),
          as_writer(matrix(w.o.matrix).row_range(head.head * a.d_head, a.d_head), w.ln1_post)
              .transposed()};
}

Matrix FoldedModel::embedding(Index first, Index count) const {
  Backend& backend = *model_->backend;
  const Tensor rows = backend.tensor(count, architecture().d_model);
  backend.run(ops::Combine{model_->weights.embed.row_range(first, count), rows,
                           architecture().embedding_scale});
  return as_writer(Matrix::of(backend, rows), {});
}

Matrix FoldedModel::positions() const {
  const Matrix rows = matrix(model_->weights.pos_embed);
  return architecture().positions == Positions::Shortformer ? rows.scaled_by({})
                                                            : as_writer(rows, {});
}

Matrix FoldedModel::mean_unembedding() const {
  std::call_once(has_mean_, [&] {
    mean_unembedding_ = matrix(model_->weights.unembed.matrix).transposed().mean_row();
  });
  return mean_unembedding_;
}

// A cap on the logits would see their mean.
Matrix FoldedModel::as_unembedding(const Matrix& columns) const {
  const Weights& w = model_->weights;
  const bool centres = folded_ && architecture().logit_cap == 0;
  return as_reader(centres ? columns - mean_unembedding() : columns, w.ln_final,
                   architecture().final_norm);
}

Matrix FoldedModel::unembedding(Index first, Index count) const {
  return as_unembedding(
      matrix(model_->weights.unembed.matrix).transposed().row_range(first, count));
}

Matrix FoldedModel::unembedding(std::span<const TokenId> ids) const {
  return as_unembedding(matrix(model_->weights.unembed.matrix).transposed().picked(ids));
}

Matrix FoldedModel::logits(const Matrix& x) const {
  const Weights& w = model_->weights;
  if (!folded_) return x * matrix(w.unembed.matrix);
  const Matrix all =
      after_norm(x, w.ln_final, architecture().final_norm) * matrix(w.unembed.matrix);
  return architecture().logit_cap == 0 ? all.centred() : all;
}

Matrix FoldedModel::neuron_inputs(Index layer) const {
  const LayerWeights& w = model_->weights.layers[layer];
  return as_reader(
      matrix((architecture().mlp == MlpKind::Gated ? w.mlp_gate : w.mlp_in).matrix).transposed(),
      w.ln2, architecture().norm);
}

Matrix FoldedModel::neuron_outputs(Index layer) const {
  const LayerWeights& w = model_->weights.layers[layer];
  const Matrix rows = matrix(w.mlp_out.matrix);
  if (!architecture().mlp_norm || !folded_) return as_writer(rows, w.ln2_post);
  // Neurons are read before SoLU's LayerNorm, so W_out is that norm's reader, block by block.
  const Matrix scaled = rows.transposed().scaled_by(w.mlp_ln.gain);
  const Index width = scaled.cols / architecture().solu_blocks;
  std::vector<Matrix> blocks(architecture().solu_blocks);
  for (Index i = 0; i < std::ssize(blocks); ++i)
    blocks[i] = scaled.col_range(i * width, width).centred();
  return as_writer(side_by_side(blocks).transposed(), w.ln2_post);
}

Embedding FoldedModel::resolve(Embedding embedding, Index layer) const {
  const bool has_mlp = architecture().mlp != MlpKind::None && architecture().n_layers > 0;
  if (embedding == Embedding::Mlp0 && !has_mlp)
    throw Error("This model has no MLP, and so no mlp0 token vectors", "Use raw or normed");
  if (embedding != Embedding::Auto) return embedding;
  return has_mlp && layer > 0 ? Embedding::Mlp0 : Embedding::Normed;
}

Matrix FoldedModel::make_token_vectors(Embedding kind, const Task& task) const {
  const Architecture& a = architecture();
  Backend& backend = *model_->backend;
  const Tensor vectors = backend.tensor(a.d_vocab, a.d_model);
  for_each_stretch(a.d_vocab, "Making the token vectors", task, [&](Index first, Index count) {
    const MatrixRef rows = vectors.row_range(first, count);
    backend.run(ops::Combine{embedding(first, count), rows});
    if (kind == Embedding::Mlp0)
      backend.run(ops::Combine{mlp_output(*model_, 0, rows), rows, 1, true});
    if (kind != Embedding::Raw) backend.run(ops::Normalize{rows, rows, a.norm, a.epsilon});
  });
  return Matrix::of(backend, vectors);
}

// They are made outside the lock: the task may pause for another that needs them.
Matrix FoldedModel::token_vectors(Embedding embedding, const Task& task) const {
  expect(embedding != Embedding::Auto, "the embedding is resolved");
  std::unique_lock lock(mutex_);
  const auto kept =
      std::ranges::find(token_vectors_, embedding, &std::pair<Embedding, Matrix>::first);
  if (kept != token_vectors_.end()) {
    std::rotate(kept, kept + 1, token_vectors_.end());
    return token_vectors_.back().second;
  }
  if (token_vectors_.size() >= 2) token_vectors_.erase(token_vectors_.begin());
  lock.unlock();
  Matrix vectors = make_token_vectors(embedding, task);
  lock.lock();
  token_vectors_.emplace_back(embedding, vectors);
  return vectors;
}

}  // namespace residua
