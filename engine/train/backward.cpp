#include "engine/train/backward.h"

#include <algorithm>
#include <numeric>

#include "engine/model/forward.h"
#include "engine/model/head_reader.h"

namespace residua::train {
namespace {

using enum SiteKind;
// Logits are made and used up a few rows at a time, so that they stay in the cache.
constexpr Index kLogitsInCache = 1 << 20;

// The wanted sites of a run, with all rows end to end.
class Tape {
 public:
  Tape(const Model& model, std::span<const Row> rows, const std::vector<Site>& sites)
      : length_(std::ssize(rows.front()) - 1) {
    Backend& backend = *model.backend;
    std::vector<RowPlan> plans(rows.size());
    for (Index i = 0; i < std::ssize(rows); ++i) {
      plans[i].ids.assign(rows[i].begin(), rows[i].end() - 1);
      ids_.insert(ids_.end(), rows[i].begin(), rows[i].end() - 1);
      targets_.insert(targets_.end(), rows[i].begin() + 1, rows[i].end());
    }
    std::vector<Keep> keeps;
    keeps.reserve(sites.size());
    for (const Site site : sites)
      keeps.push_back(
          {site, [&, site](const ConstMatrixRef& x) { kept_[site] = backend.clone(x); }});
    forward(model, plans, {}, keeps);
  }

  const Tensor& operator[](Site site) const { return kept_.at(site); }
  Index length() const { return length_; }
  Index size() const { return std::ssize(ids_); }
  std::span<const TokenId> ids() const { return ids_; }
  std::span<const TokenId> targets() const { return targets_; }

 private:
  Index length_;
  std::vector<TokenId> ids_;
  std::vector<TokenId> targets_;
  std::map<Site, Tensor> kept_;
};

Index logit_rows(const Model& model) {
  return std::max<Index>(kLogitsInCache / model.architecture.d_vocab_out,
                         model.backend->is_host() ? 256 : 4096);
}

std::vector<Site> sites_for_backward(const Model& model) {
  const Architecture& a = model.architecture;
  std::vector<Site> sites{{UnembedIn}};
  sites.push_back(a.n_layers > 0 ? Site{ResidPost, a.n_layers - 1} : Site{Embed});
  if (a.positions == Positions::Shortformer ||
      (a.n_layers == 0 && a.positions == Positions::Learned))
    sites.push_back({PosEmbed});
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    for (const SiteKind kind : {ResidPre, Z}) sites.push_back({kind, layer});
    for (const HeadInput input : {HeadInput::Q, HeadInput::K, HeadInput::V})
      sites.push_back(HeadReader(model, layer, input).last_site());
    if (a.mlp == MlpKind::None) continue;
    for (const SiteKind kind : {ResidMid, MlpPre, MlpPost}) sites.push_back({kind, layer});
    if (a.mlp_norm && a.activation != Activation::Solu) sites.push_back({MlpMid, layer});
  }
  return sites;
}

// The forward pass's steps, last first. `d_stream_` is the gradient of the residual stream.
class Backward {
 public:
  Backward(const Parameters& parameters, std::span<const Row> rows, const MatrixRef& gradient)
      : parameters_(parameters),
        model_(parameters.model()),
        a_(model_.architecture),
        backend_(*model_.backend),
        gradient_(gradient),
        tape_(model_, rows, sites_for_backward(model_)),
        ones_(backend_.upload(std::vector<float>(tape_.size(), 1), tape_.size())),
        d_stream_(backend_.tensor(tape_.size(), a_.d_model)),
        positions_(tape_.size()) {
    for (Index i = 0; i < tape_.size(); ++i)
      positions_[i] = static_cast<std::int32_t>(i % tape_.length());
  }

  double run() {
    const Weights& w = model_.weights;
    const double loss = unembedding();
    const Tensor last = tape_[a_.n_layers > 0 ? Site{ResidPost, a_.n_layers - 1} : Site{Embed}];
    if (a_.n_layers == 0 && a_.positions == Positions::Learned) add(tape_[{PosEmbed}], last);
    norm(last, w.ln_final, d_stream_, d_stream_, false);
    if (a_.positions == Positions::Shortformer && parameters_.trains_positions())
      d_positions_ = backend_.zeros(tape_.size(), a_.d_model);
    for (Index layer = a_.n_layers - 1; layer >= 0; --layer) {
      if (a_.mlp != MlpKind::None) mlp(w.layers[layer], layer);
      attention(w.layers[layer], layer);
    }
    backend_.run(ops::Scatter{d_stream_, tape_.ids(), of(w.embed)});
    if (w.pos_embed && parameters_.trains_positions())
      backend_.run(
          ops::Scatter{d_positions_ ? d_positions_ : d_stream_, positions_, of(w.pos_embed)});
    return loss;
  }

 private:
  double unembedding() {
    std::vector<float> losses(tape_.size());
    const Index step = logit_rows(model_);
    for (Index first = 0; first < tape_.size(); first += step) {
      const Index count = std::min(step, tape_.size() - first);
      const MatrixRef x = tape_[{UnembedIn}].row_range(first, count);
      const Tensor logits = unembed(model_, x);
      backend_.run(ops::LossGradient{logits, tape_.targets().subspan(first, count),
                                     std::span(losses).subspan(first, count),
                                     1 / static_cast<float>(tape_.size())});
      weights(x, model_.weights.unembed, logits, first > 0);
      input(model_.weights.unembed, logits, d_stream_.row_range(first, count), false);
    }
    return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(tape_.size());
  }

  void mlp(const LayerWeights& w, Index layer) {
    const Tensor& pre = tape_[{MlpPre, layer}];
    const Tensor d_neurons = linear(tape_[{MlpPost, layer}], w.mlp_out, d_stream_);
    if (a_.mlp_norm && a_.activation == Activation::Solu) {
      norm(pre, w.mlp_ln, d_neurons, d_neurons, false, a_.solu_blocks);
    } else {
      if (a_.mlp_norm) norm(tape_[{MlpMid, layer}], w.mlp_ln, d_neurons, d_neurons, false);
      const Index width = a_.d_mlp / a_.solu_blocks;
      backend_.run(
          ops::ActivateGradient{pre.reshaped(width), d_neurons.reshaped(width), a_.activation});
    }
    const Tensor& stream = tape_[{ResidMid, layer}];
    norm(stream, w.ln2, linear(normalized(stream, w.ln2), w.mlp_in, d_neurons), d_stream_, true);
  }

  void attention(const LayerWeights& w, Index layer) {
    const HeadReader q(model_, layer, HeadInput::Q);
    const HeadReader k(model_, layer, HeadInput::K);
    const HeadReader v(model_, layer, HeadInput::V);
    const Tensor d_z = linear(tape_[{Z, layer}], w.o, d_stream_);
    const auto like_z = [&] { return backend_.tensor(d_z.rows, d_z.cols); };
    const Tensor d_q = like_z();
    const Tensor d_k = like_z();
    const Tensor d_v = like_z();
    backend_.run(ops::AttentionGradient{tape_[q.last_site()], tape_[k.last_site()],
                                        tape_[v.last_site()], d_z, d_q, d_k, d_v, tape_.length(),
                                        a_.d_head, a_.attention[layer].scale});
    q.rotate_back(d_q, positions_);
    k.rotate_back(d_k, positions_);
    const Tensor& stream = tape_[{ResidPre, layer}];
    const Tensor x = normalized(stream, w.ln1);
    weights(x, w.v, d_v, false);
    if (q.adds_positions) add(tape_[{PosEmbed}], x);
    const Tensor d_x = linear(x, w.q, d_q);
    weights(x, w.k, d_k, false);
    input(w.k, d_k, d_x, true);
    if (d_positions_) add(d_x, d_positions_);
    input(w.v, d_v, d_x, true);
    norm(stream, w.ln1, d_x, d_stream_, true);
  }

  // Of y = x W + b: the gradients of W and b, that of x, and both.
  void weights(const ConstMatrixRef& x, const Linear& w, const ConstMatrixRef& d_y,
               bool accumulate) {
    backend_.run(ops::Product{x.transposed(), d_y, of(w.matrix), {}, accumulate});
    backend_.run(ops::Product{ones_.col_range(0, x.rows), d_y, of(w.bias), {}, accumulate});
  }
  void input(const Linear& w, const ConstMatrixRef& d_y, const MatrixRef& d_x, bool accumulate) {
    backend_.run(ops::Product{d_y, w.matrix.transposed(), d_x, {}, accumulate});
  }
  Tensor linear(const ConstMatrixRef& x, const Linear& w, const ConstMatrixRef& d_y) {
    Tensor d_x = backend_.tensor(x.rows, x.cols);
    weights(x, w, d_y, false);
    input(w, d_y, d_x, false);
    return d_x;
  }

  void norm(const ConstMatrixRef& x, const Norm& w, const ConstMatrixRef& d_out,
            const MatrixRef& d_x, bool accumulate, Index solu_blocks = 0) {
    backend_.run(ops::NormalizeGradient{x, d_out, d_x, a_.epsilon, w.gain, of(w.gain), of(w.bias),
                                        accumulate, solu_blocks});
  }

  // Making it again costs no more than a copy would have.
  Tensor normalized(const ConstMatrixRef& x, const Norm& w) {
    Tensor out = backend_.tensor(x.rows, x.cols);
    backend_.run(ops::Normalize{x, out, NormKind::Layer, a_.epsilon, w.gain, w.bias});
    return out;
  }

  void add(const ConstMatrixRef& x, const MatrixRef& out) {
    backend_.run(ops::Combine{x, out, 1, true});
  }
  MatrixRef of(const Weight& weight) const { return parameters_.beside(weight, gradient_); }

  const Parameters& parameters_;
  const Model& model_;
  const Architecture& a_;
  Backend& backend_;
  MatrixRef gradient_;
  Tape tape_;
  Tensor ones_;
  Tensor d_stream_;
  Tensor d_positions_;
  std::vector<std::int32_t> positions_;
};

}  // namespace

double loss_and_gradient(const Parameters& parameters, std::span<const Row> rows,
                         const MatrixRef& gradient) {
  return Backward(parameters, rows, gradient).run();
}

double loss_on(const Model& model, std::span<const Row> rows, const Task& task) {
  const Index length = std::ssize(rows.front()) - 1;
  const Index at_once = std::max<Index>(logit_rows(model) / length, 1);
  double sum = 0;
  for (Index first = 0; first < std::ssize(rows); first += at_once) {
    task.check();
    const Tape tape(model, rows.subspan(first, std::min(at_once, std::ssize(rows) - first)),
                    {{UnembedIn}});
    std::vector<float> log_probs(tape.size());
    model.backend->run(ops::Predict{unembed(model, tape[{UnembedIn}]), tape.targets(), log_probs});
    sum -= std::accumulate(log_probs.begin(), log_probs.end(), 0.0);
  }
  return sum / static_cast<double>(std::ssize(rows) * length);
}

}  // namespace residua::train
