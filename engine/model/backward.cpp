#include "engine/model/backward.h"

#include <algorithm>
#include <utility>

#include "engine/model/head_reader.h"
#include "engine/model/readout.h"

namespace residua {
namespace {

using enum SiteKind;

bool takes_seeds(SiteKind kind) {
  constexpr std::array kKinds{Embed,  ResidPre, Z,      AttnOut,   ResidMid,  MlpPre, MlpPreLinear,
                              MlpMid, MlpPost,  MlpOut, ResidPost, UnembedIn, Logits};
  return std::ranges::count(kKinds, kind) > 0;
}

void check_backward_plan(const Tape& tape, const BackwardPlan& plan) {
  const Architecture& a = tape.model().architecture;
  const auto is_open = [&](Site site) { return has_site(a, site) && takes_seeds(site.kind); };
  expect(std::ranges::all_of(plan.seeds, is_open, &Seed::site) &&
             std::ranges::all_of(plan.stops, is_open),
         "seeds and stops are at the model's own sites, and not inside a norm or attention");
  expect(plan.on_reader || plan.stopped_readers.empty(),
         "only readers that are followed are stopped");
  expect(!plan.on_reader || !plan.weights, "readers and weights are wanted in different passes");
  for (const Keep& keep : plan.wanted) {
    const SiteKind kind = keep.site.kind;
    expect(has_site(a, keep.site) && keep.reduce, "a wanted gradient has a site and a `reduce`");
    expect(!plan.on_reader || kind < Ln1Scale || kind > RotK,
           "readers and the sites inside them are wanted in different passes");
    expect((kind != Scores && kind != Pattern) || (tape.rows().size() == 1 && !plan.frozen),
           "scores and patterns have a gradient on one row, if they are not frozen");
  }
}

// The forward pass's steps, last first. An empty tensor is a gradient of zero.
class BackwardPass {
 public:
  BackwardPass(const Tape& tape, const BackwardPlan& plan)
      : tape_(tape),
        plan_(plan),
        model_(tape.model()),
        a_(model_.architecture),
        backend_(*model_.backend) {
    if (plan.weights) ones_ = backend_.upload(std::vector<float>(tape.size(), 1), tape.size());
  }

  void run(const Task& task) {
    read_out();
    for (layer_ = a_.n_layers - 1; layer_ >= 0; --layer_) {
      task.check();
      block(model_.weights.layers[layer_]);
    }
    layer_ = 0;
    embeddings();
  }

 private:
  void read_out() {
    Tensor d_x;
    if (const Tensor d_logits = visit(Logits, {})) {
      const Tensor x = tape_[{UnembedIn}];
      d_x = unembed_gradient(model_, x, d_logits, {}, plan_.frozen);
      weights(x, model_.weights.unembed, d_logits);
    }
    d_x = visit(UnembedIn, d_x);
    if (!d_x) return;
    const Tensor stream = tape_.stream(a_.n_layers);
    into_stream({Component::Kind::Unembed},
                norm_of(stream, d_x, a_.final_norm, model_.weights.ln_final), d_x, FinalScale);
  }

  void block(const LayerWeights& w) {
    d_stream_ = visit(ResidPost, d_stream_);
    Tensor d_z;
    if (a_.parallel) d_z = attention_output(w);
    if (a_.mlp != MlpKind::None) mlp(w);
    if (!a_.parallel) {
      d_stream_ = visit(ResidMid, d_stream_);
      d_z = attention_output(w);
    }
    d_stream_ = tape_.widened(d_stream_);
    if (d_z) heads(w, attention(d_z));
    d_stream_ = visit(ResidPre, d_stream_);
  }

  void embeddings() {
    const Weights& w = model_.weights;
    const Tensor d_positions = a_.positions == Positions::Learned ? d_stream_ : d_positions_;
    report(PosEmbed, d_positions);
    if (d_positions && of(w.pos_embed))
      backend_.run(ops::Scatter{d_positions, tape_.positions(), of(w.pos_embed)});
    const Tensor d_embed = visit(Embed, d_stream_);
    if (!d_embed || !of(w.embed)) return;
    backend_.run(ops::Scatter{d_embed, tape_.ids(), of(w.embed)});
    if (a_.embedding_scale != 1)
      backend_.run(ops::Combine{of(w.embed), of(w.embed), a_.embedding_scale});
  }

  void mlp(const LayerWeights& w) {
    const Tensor d_out = output_norm(visit(MlpOut, d_stream_), w.ln2_post, Ln2PostScale);
    if (d_out && plan_.weights) weights(kept(MlpPost), w.mlp_out, d_out);
    auto [d_pre, d_linear] = activation(w, visit(MlpPost, input(w.mlp_out, d_out)));
    d_pre = visit(MlpPre, d_pre);
    d_linear = visit(MlpPreLinear, d_linear);
    if (!d_pre && !d_linear) return;
    const Linear& first = a_.mlp == MlpKind::Gated ? w.mlp_gate : w.mlp_in;
    const Tensor stream = tape_.mlp_stream(layer_);
    if (plan_.weights) {
      const Tensor x = normalized(stream, w.ln2);
      weights(x, first, d_pre);
      weights(x, w.mlp_in, d_linear);
    }
    const Tensor d_x = input(w.mlp_in, d_linear, input(first, d_pre));
    into_stream({Component::Kind::Mlp, layer_}, norm_of(stream, d_x, a_.norm, w.ln2), d_x,
                Ln2Scale);
  }

  // From the gradient of `MlpPost` to those of `MlpPre` and `MlpPreLinear`.
  std::pair<Tensor, Tensor> activation(const LayerWeights& w, Tensor d) {
    const Index width = a_.d_mlp / a_.solu_blocks;
    if (d && a_.mlp_norm) {
      const bool is_solu = a_.activation == Activation::Solu;
      const bool is_fused = is_solu && !plan_.frozen && !touches(MlpMid);
      Tensor x = kept(is_solu ? MlpPre : MlpMid);
      if (is_solu && !is_fused) {
        x = backend_.clone(x);
        backend_.run(ops::Activate{x.reshaped(width), x.reshaped(width), a_.activation});
      }
      ops::NormalizeGradient op = norm_of(x, d, NormKind::Layer, w.mlp_ln);
      op.blocks = a_.solu_blocks;
      op.after_solu = is_fused;
      run_norm(op, MlpLnScale);
      if (is_fused) return {d, {}};
    }
    d = visit(MlpMid, d);
    if (!d) return {};
    if (of(w.gated_bias))
      backend_.run(ops::Product{ones_.col_range(0, d.rows), d, of(w.gated_bias)});
    const bool is_gated = a_.mlp == MlpKind::Gated;
    const Tensor d_linear = is_gated ? backend_.tensor(d.rows, d.cols) : Tensor{};
    backend_.run(ops::ActivateGradient{.x = kept(MlpPre).reshaped(width),
                                       .d = d.reshaped(width),
                                       .kind = a_.activation,
                                       .multiplier = is_gated ? kept(MlpPreLinear) : Tensor{},
                                       .d_multiplier = d_linear,
                                       .frozen = plan_.frozen});
    return {d, d_linear};
  }

  // Returns the gradient of `Z`.
  Tensor attention_output(const LayerWeights& w) {
    const Tensor d_out = output_norm(visit(AttnOut, d_stream_), w.ln1_post, Ln1PostScale);
    if (d_out && wants(Result)) {
      const Tensor each = backend_.tensor(d_out.rows, a_.n_heads * a_.d_model);
      for (Index head = 0; head < a_.n_heads; ++head)
        backend_.run(ops::Combine{d_out, each.col_range(head * a_.d_model, a_.d_model)});
      report(Result, each);
    }
    if (d_out && plan_.weights) weights(kept(Z), w.o, tape_.widened(d_out));
    return visit(Z, tape_.widened(input(w.o, d_out)));
  }

  AttentionInputs attention(const Tensor& d_z) {
    const auto like_z = [&] { return backend_.tensor(d_z.rows, d_z.cols); };
    AttentionInputs d{.v = like_z()};
    if (!plan_.frozen) d = {like_z(), like_z(), d.v};
    const AttentionInputs in = tape_.heads(layer_);
    std::vector<Tensor> held;
    std::vector<ops::AttentionGradientRow> rows;
    for (const Tape::Row& row : tape_.rows()) {
      const auto own = [&](const Tensor& x) {
        return x ? x.row_range(row.offset, row.length) : MatrixRef{};
      };
      const auto after_prefix = [&](Tensor AttentionInputs::* part) -> MatrixRef {
        if (row.prefix.empty()) return own(in.*part);
        const Tensor& front = row.prefix[layer_].*part;
        const MatrixRef whole =
            held.emplace_back(backend_.tensor(front.rows + row.length, front.cols));
        backend_.run(ops::Combine{front, whole.row_range(0, front.rows)});
        backend_.run(ops::Combine{own(in.*part), whole.row_range(front.rows, row.length)});
        return whole;
      };
      rows.push_back({own(in.q), own(d_z), after_prefix(&AttentionInputs::k),
                      after_prefix(&AttentionInputs::v), own(d.q), own(d.k), own(d.v)});
    }
    const auto stacked = [&](SiteKind kind) {
      return wants(kind) ? backend_.tensor(a_.n_heads * d_z.rows, rows[0].k.rows) : Tensor{};
    };
    const Tensor d_scores = stacked(Scores);
    const Tensor d_pattern = stacked(Pattern);
    rows[0].d_scores = d_scores;
    rows[0].d_pattern = d_pattern;
    const LayerAttention& own = a_.attention[layer_];
    backend_.run(ops::AttentionGradient{rows, a_.d_head, own.scale, a_.score_cap, own.window});
    report(Pattern, d_pattern);
    report(Scores, d_scores);
    if (plan_.on_heads) plan_.on_heads(layer_, d);
    return d;
  }

  // `HeadReader`'s steps, backwards.
  void heads(const LayerWeights& w, const AttentionInputs& d) {
    const Tensor stream = tape_.stream(layer_);
    const Tensor x = plan_.weights ? normalized(stream, w.ln1) : Tensor{};
    Tensor d_x;
    for (const auto& [which, d_read] :
         {std::pair(HeadInput::Q, d.q), {HeadInput::K, d.k}, {HeadInput::V, d.v}}) {
      if (!d_read) continue;
      const HeadReader reader(model_, layer_, which);
      if (plan_.on_reader) {
        head_by_head(reader, stream, d_read);
        continue;
      }
      const Tensor d_projected = before_rotation_and_norm(reader, d_read);
      if (x) weights(reader.adds_positions ? with_positions(x) : x, reader.projection, d_projected);
      d_x = input(reader.projection, d_projected, d_x);
      // By now it holds what the queries and the keys give, and nothing of the values.
      if (reader.adds_positions && which == HeadInput::K) add_to_positions(d_x);
    }
    if (d_x) into_stream({}, norm_of(stream, d_x, a_.norm, w.ln1), d_x, Ln1Scale);
  }

  Tensor before_rotation_and_norm(const HeadReader& reader, const Tensor& by_query_head) {
    Tensor d = summed_by_group(by_query_head, reader.projection.matrix.cols);
    const SiteKind first = first_site(reader);
    if (reader.last_site().kind != first) report(reader.last_site().kind, d);
    reader.rotate_back(d, tape_.positions());
    if (reader.has_own_norm) {
      const Index width = a_.qk_norm_spans_heads ? d.cols : a_.d_head;
      const Tensor x = kept(first);
      run_norm(norm_of(x.reshaped(width), d.reshaped(width), NormKind::Rms, reader.own_norm),
               first == Q ? QNormScale : KNormScale);
    }
    report(first, d);
    return d;
  }

  void head_by_head(const HeadReader& all, const Tensor& stream, const Tensor& d_read) {
    all.rotate_back(d_read, tape_.positions());
    for (Index head = 0; head < a_.n_heads; ++head) {
      const HeadReader one(model_, {layer_, head}, all.input);
      Tensor d{d_read.col_range(head * a_.d_head, a_.d_head), d_read.buffer};
      // Under a norm that spans the heads, one head's input depends on the whole layer's
      // projection.
      const HeadReader& reader = one.column_in_layer() ? all : one;
      if (const std::optional<Index> col = one.column_in_layer()) {
        const Tensor wide = backend_.zeros(d.rows, all.projection.matrix.cols);
        backend_.run(ops::Combine{d, wide.col_range(*col, a_.d_head)});
        d = wide;
      }
      if (reader.has_own_norm) {
        const Tensor x = kept(first_site(all));
        const Index col = d.cols == x.cols ? 0 : head / (d_read.cols / x.cols) * a_.d_head;
        backend_.run(norm_of(x.col_range(col, d.cols), d, NormKind::Rms, reader.own_norm));
      }
      const Tensor d_x = input(reader.projection, d);
      if (all.adds_positions) add_to_positions(d_x);
      into_stream(Component::of_input({layer_, head}, all.input),
                  norm_of(stream, d_x, a_.norm, all.norm), d_x, Ln1Scale);
    }
  }

  static SiteKind first_site(const HeadReader& reader) {
    return reader.input == HeadInput::Q ? Q : reader.input == HeadInput::K ? K : V;
  }

  Tensor summed_by_group(const Tensor& d, Index cols) {
    if (d.cols == cols) return d;
    Tensor sums = backend_.tensor(d.rows, cols);
    const Index group = d.cols / cols;
    for (Index member = 0; member < group; ++member) {
      for (Index shared = 0; shared < a_.n_kv_heads; ++shared)
        backend_.run(ops::Combine{d.col_range((shared * group + member) * a_.d_head, a_.d_head),
                                  sums.col_range(shared * a_.d_head, a_.d_head), 1, member > 0});
    }
    return sums;
  }

  Tensor with_positions(const Tensor& x) {
    Tensor sum = backend_.clone(x);
    add(tape_[{PosEmbed}], sum);
    return sum;
  }

  void add_to_positions(const Tensor& d) {
    if (d_positions_) return add(d, d_positions_);
    d_positions_ = backend_.clone(d);
  }

  // Takes a reader's gradient, `d_x`, back through its norm and adds it to the stream's.
  void into_stream(const Component& reader, ops::NormalizeGradient norm, const Tensor& d_x,
                   SiteKind scale_site) {
    if (d_stream_ && !plan_.on_reader && norm.kind != NormKind::None) {
      norm.d_x = d_stream_;
      norm.accumulate = true;
      return run_norm(norm, scale_site);
    }
    run_norm(norm, scale_site);
    if (plan_.on_reader) plan_.on_reader(reader, tape_.widened(d_x));
    if (std::ranges::count(plan_.stopped_readers, reader) > 0) return;
    if (d_stream_) return add(d_x, d_stream_);
    d_stream_ = d_x;
  }

  Tensor output_norm(const Tensor& d_out, const Norm& w, SiteKind scale_site) {
    if (!d_out || !a_.has_output_norms()) return d_out;
    Tensor d = backend_.tensor(d_out.rows, d_out.cols);
    const Tensor unit = kept(normalized_site_of({scale_site}).kind);
    const Tensor scale = kept(scale_site);
    ops::NormalizeGradient op = norm_of(unit, d_out, a_.output_norm, w);
    op.d_x = d;
    op.scale = scale;
    run_norm(op, scale_site);
    return d;
  }

  // In place, unless the caller changes that.
  ops::NormalizeGradient norm_of(const ConstMatrixRef& x, const MatrixRef& d, NormKind kind,
                                 const Norm& w) const {
    return {.x = x,
            .d_out = d,
            .d_x = d,
            .kind = kind,
            .epsilon = a_.epsilon,
            .gain = w.gain,
            .d_gain = of(w.gain),
            .d_bias = of(w.bias),
            .frozen = plan_.frozen};
  }

  void run_norm(ops::NormalizeGradient op, SiteKind scale_site) {
    if (op.kind == NormKind::None) return;
    if (const SiteKind unit_site = normalized_site_of({scale_site}).kind; wants(unit_site)) {
      const Tensor d_unit = backend_.tensor(op.x.rows, op.x.cols);
      backend_.run(ops::Normalize{op.d_out, d_unit, NormKind::None, 0, op.gain});
      report(unit_site, d_unit);
    }
    const Tensor d_scale = wants(scale_site) ? backend_.tensor(op.x.rows * op.blocks, 1) : Tensor{};
    op.d_scale = d_scale;
    backend_.run(op);
    report(scale_site, d_scale);
  }

  // Making it again costs no more than a copy would have.
  Tensor normalized(const ConstMatrixRef& x, const Norm& w) {
    Tensor out = backend_.tensor(x.rows, x.cols);
    backend_.run(ops::Normalize{x, out, a_.norm, a_.epsilon, w.gain, w.bias});
    return out;
  }

  // Of y = x W + b: the gradient of x, added to `d_x`.
  Tensor input(const Linear& w, const Tensor& d_y, Tensor d_x = {}) {
    if (!d_y) return d_x;
    const bool accumulate = static_cast<bool>(d_x);
    if (!d_x) d_x = backend_.tensor(d_y.rows, w.matrix.rows);
    backend_.run(ops::Product{d_y, w.matrix.transposed(), d_x, {}, accumulate});
    return d_x;
  }

  void weights(const ConstMatrixRef& x, const Linear& w, const Tensor& d_y) {
    if (d_y && plan_.weights) linear_weight_gradients(backend_, x, w, d_y, plan_.weights, ones_);
  }

  // Applies the plan at a site. It never changes `d`, which may be the stream's own gradient.
  Tensor visit(SiteKind kind, Tensor d) {
    const Site site{kind, layer_};
    const bool stops = std::ranges::count(plan_.stops, site) > 0;
    if (stops) report(kind, std::exchange(d, {}));
    for (const Seed& seed : plan_.seeds) {
      if (seed.site != site) continue;
      const Tensor sum = backend_.clone(seed.gradient);
      if (d) add(d, sum);
      d = sum;
    }
    if (!stops) report(kind, d);
    return d;
  }

  void report(SiteKind kind, const Tensor& d) const {
    for (const Keep& keep : plan_.wanted) {
      if (d && keep.site == Site{kind, layer_}) keep.reduce(d);
    }
  }

  bool wants(SiteKind kind) const {
    return std::ranges::count(plan_.wanted, Site{kind, layer_}, &Keep::site) > 0;
  }
  bool touches(SiteKind kind) const {
    const Site site{kind, layer_};
    return wants(kind) || std::ranges::count(plan_.stops, site) > 0 ||
           std::ranges::count(plan_.seeds, site, &Seed::site) > 0;
  }
  Tensor kept(SiteKind kind) const { return tape_[{kind, layer_}]; }
  MatrixRef of(const Weight& weight) const {
    return weight && plan_.weights ? plan_.weights(weight) : MatrixRef{};
  }
  void add(const ConstMatrixRef& x, const MatrixRef& out) {
    backend_.run(ops::Combine{x, out, 1, true});
  }

  const Tape& tape_;
  const BackwardPlan& plan_;
  const Model& model_;
  const Architecture& a_;
  Backend& backend_;
  Index layer_ = 0;
  Tensor ones_;
  Tensor d_stream_;
  Tensor d_positions_;  // a shortformer's, summed over its layers
};

}  // namespace

void backward(const Tape& tape, const BackwardPlan& plan, const Task& task) {
  check_backward_plan(tape, plan);
  BackwardPass(tape, plan).run(task);
}

Tensor unembed_gradient(const Model& model, const ConstMatrixRef& x, const MatrixRef& d_logits,
                        std::span<const TokenId> tokens, bool frozen) {
  Backend& backend = *model.backend;
  const Linear map = unembedding_of(model, tokens);
  if (const float cap = model.architecture.logit_cap; cap > 0) {
    const Tensor uncapped = backend.tensor(d_logits.rows, d_logits.cols);
    backend.run(ops::Product{x, map.matrix, uncapped, map.bias});
    backend.run(
        ops::ActivateGradient{uncapped, d_logits, Activation::SoftCap, {}, {}, cap, frozen});
  }
  Tensor d_x = backend.tensor(x.rows, x.cols);
  backend.run(ops::Product{d_logits, map.matrix.transposed(), d_x});
  return d_x;
}

void linear_weight_gradients(Backend& backend, const ConstMatrixRef& x, const Linear& map,
                             const ConstMatrixRef& d_y, const WeightGradients& weights,
                             const ConstMatrixRef& ones, bool accumulate) {
  if (const MatrixRef out = weights(map.matrix))
    backend.run(ops::Product{x.transposed(), d_y, out, {}, accumulate});
  if (const MatrixRef out = map.bias ? weights(map.bias) : MatrixRef{})
    backend.run(ops::Product{ones.col_range(0, x.rows), d_y, out, {}, accumulate});
}

}  // namespace residua
