#include "engine/model/forward.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "engine/model/head_edits.h"
#include "engine/model/head_reader.h"
#include "engine/model/projection.h"
#include "engine/model/readout.h"

namespace residua {
namespace {

using enum SiteKind;
using From = ops::AttentionRow::From;

class Pass {
 public:
  Pass(const Model& model, Batch& batch)
      : model_(model), a_(model.architecture), backend_(*model.backend), batch_(batch) {}

  void run(const Task& task) {
    batch_.start();
    Tensor residual = batch_.size() > 0 ? embed() : Tensor{};
    for (layer_ = 0; layer_ < a_.n_layers; ++layer_) {
      task.report({"Running the model", layer_, a_.n_layers + 1});
      residual = batch_.enter(layer_, residual);
      if (batch_.size() > 0) block(model_.weights.layers[layer_], residual);
    }
    residual = batch_.enter(a_.n_layers, residual);
    if (batch_.size() == 0) return;
    task.report({"Running the model", a_.n_layers, a_.n_layers + 1});
    layer_ = 0;
    normalize(residual, residual, a_.final_norm, model_.weights.ln_final, FinalScale);
    visit(UnembedIn, residual);
    read_out(model_, batch_, residual, task);
  }

  Tensor mlp_alone(const LayerWeights& w, const ConstMatrixRef& residual) {
    return mlp_output_of(w, neurons(w, residual));
  }

 private:
  Tensor embed() {
    Tensor residual = backend_.tensor(batch_.size(), a_.d_model);
    backend_.run(ops::Gather{model_.weights.embed, batch_.ids(), residual, a_.embedding_scale});
    visit(Embed, residual);
    if (a_.positions == Positions::Rotary) return residual;
    const Tensor positions = position_embeddings(batch_.positions());
    visit(PosEmbed, positions);
    if (a_.positions == Positions::Learned) add(positions, residual);
    if (a_.positions == Positions::Shortformer) keep_positions(positions);
    return residual;
  }

  void block(const LayerWeights& w, Tensor& residual) {
    visit(ResidPre, residual);
    if (!continues_past(ResidPre)) return;
    const auto usual = [&] { return attention_inputs(normalized(residual, w.ln1, Ln1Scale)); };
    const std::vector<AttentionInputs> inputs = by_row(batch_.heads(layer_, usual), residual);
    if (!continues_past(RotK)) return;
    Tensor z = attend(inputs);
    if (!continues_past(Z)) return;
    if (layer_ + 1 == a_.n_layers) batch_.narrow({&z, &residual});
    Tensor attn_out;
    if (a_.parallel || a_.has_output_norms() || touched(Result) || touched(AttnOut)) {
      attn_out = attention_output(w, z);
      if (!a_.parallel) add(attn_out, residual);
    } else {
      project_onto(backend_, {z}, w.o, residual);
    }
    if (a_.mlp != MlpKind::None) {
      visit(ResidMid, residual);
      if (!continues_past(ResidMid)) return;
      add_mlp(w, residual);
    }
    if (a_.parallel) add(attn_out, residual);
    visit(ResidPost, residual);
  }

  // The three inputs share the norm, and two of them the positions, which a plan may have edited.
  AttentionInputs attention_inputs(LinearInput x) {
    const HeadReader q(model_, layer_, HeadInput::Q);
    const HeadReader k(model_, layer_, HeadInput::K);
    const HeadReader v(model_, layer_, HeadInput::V);
    std::vector<Tensor> all;
    if (q.adds_positions) {
      all = project(backend_, {with_positions(x.made(backend_))},
                    std::array{&q.projection, &k.projection});
      all.push_back(project(backend_, x, v.projection));
    } else {
      all = project(backend_, x, std::array{&q.projection, &k.projection, &v.projection});
    }
    const auto read = [&](const HeadReader& reader, const Tensor& projected) {
      return reader.read_projected(projected, batch_.positions(), batch_);
    };
    return {read(q, all[0]), read(k, all[1]), read(v, all[2])};
  }

  std::vector<AttentionInputs> by_row(const AttentionInputs& in, const MatrixRef& residual) {
    std::vector<AttentionInputs> rows;
    for (const Batch::Row& row : batch_.rows()) {
      rows.push_back(edit_heads(model_, layer_, *row.plan,
                                {part(in.q, row), part(in.k, row), part(in.v, row)},
                                residual.row_range(row.offset, row.length()),
                                std::span(batch_.positions()).subspan(row.offset, row.length())));
      if (layer_ < row.plan->attention_layers) row.result->attention[layer_] = rows.back();
    }
    return rows;
  }

  // Scores and patterns are held only for the rows whose plans touch them.
  Tensor attend(const std::vector<AttentionInputs>& inputs) {
    Tensor z = backend_.tensor(batch_.size(), a_.n_heads * a_.d_head);
    std::vector<AttentionInputs> prefixes;
    std::vector<ops::AttentionRow> jobs;
    std::vector<Tensor> scores;
    std::vector<Tensor> patterns;
    for (const Batch::Row& row : batch_.rows()) {
      const auto stacked = [&](SiteKind kind) {
        if (!row.touches({kind, layer_})) return Tensor{};
        return backend_.tensor(a_.n_heads * row.length(),
                               row.plan->first_position() + row.length());
      };
      const AttentionInputs& in = inputs[jobs.size()];
      AttentionInputs& prefix = prefixes.emplace_back(
          row.plan->prefix.empty() ? AttentionInputs{} : row.plan->prefix[layer_]);
      if (prefix.k.rows > 0 && prefix.k.cols != in.k.cols) prefix = ungrouped(model_, prefix);
      jobs.push_back({in.q, in.k, in.v, prefix.k, prefix.v, part(z, row),
                      scores.emplace_back(stacked(Scores)),
                      patterns.emplace_back(stacked(Pattern))});
    }
    backend_.run(attention_op(a_, layer_, jobs));
    revisit(jobs, scores, Scores, From::Scores);
    revisit(jobs, patterns, Pattern, From::Pattern);
    visit(Z, z);
    return z;
  }

  // Visits each row's own matrix, and runs attention again from those that were edited.
  void revisit(const std::vector<ops::AttentionRow>& jobs, const std::vector<Tensor>& matrices,
               SiteKind kind, From from) {
    std::vector<ops::AttentionRow> edited;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const Batch::Row& row = batch_.rows()[i];
      batch_.visit_own(row, {kind, layer_}, matrices[i]);
      if (row.edits({kind, layer_})) edited.emplace_back(jobs[i]).from = from;
    }
    if (!edited.empty()) backend_.run(attention_op(a_, layer_, edited));
  }

  Tensor attention_output(const LayerWeights& w, const Tensor& z) {
    Tensor out = project(backend_, {z}, w.o);
    if (touched(Result)) visit_head_results(w, z, out);
    if (a_.has_output_norms()) normalize(out, out, a_.output_norm, w.ln1_post, Ln1PostScale);
    visit(AttnOut, out);
    return out;
  }

  // Each head's own output. If one is edited, `out` becomes their sum.
  void visit_head_results(const LayerWeights& w, const Tensor& z, const MatrixRef& out) {
    const Tensor results = backend_.tensor(z.rows, a_.n_heads * a_.d_model);
    backend_.run(ops::Product{.a = z.col_range(0, a_.d_head),
                              .b = w.o.matrix.row_range(0, a_.d_head),
                              .out = results.col_range(0, a_.d_model),
                              .batch = a_.n_heads,
                              .a_step = a_.d_head,
                              .b_step = a_.d_head * w.o.matrix.row_stride,
                              .out_step = a_.d_model});
    visit(Result, results);
    if (!batch_.edits({Result, layer_})) return;
    for (Index head = 0; head < a_.n_heads; ++head) {
      const MatrixRef result = results.col_range(head * a_.d_model, a_.d_model);
      backend_.run(ops::Combine{.x = result, .out = out, .accumulate = head > 0});
    }
    if (w.o.bias) add(w.o.bias.repeated(out.rows), out);
  }

  void add_mlp(const LayerWeights& w, const MatrixRef& residual) {
    const LinearInput activations = neurons(w, residual);
    if (!continues_past(MlpPost)) return;
    if (a_.has_output_norms() || touched(MlpOut))
      return add(mlp_output_of(w, activations), residual);
    project_onto(backend_, activations, w.mlp_out, residual);
  }

  Tensor mlp_output_of(const LayerWeights& w, const LinearInput& activations) {
    Tensor out = project(backend_, activations, w.mlp_out);
    if (a_.has_output_norms()) normalize(out, out, a_.output_norm, w.ln2_post, Ln2PostScale);
    visit(MlpOut, out);
    return out;
  }

  LinearInput neurons(const LayerWeights& w, const ConstMatrixRef& residual) {
    const LinearInput x = normalized(residual, w.ln2, Ln2Scale);
    const bool gated = a_.mlp == MlpKind::Gated;
    const std::vector<Tensor> pre = gated ? project(backend_, x, std::array{&w.mlp_gate, &w.mlp_in})
                                          : std::vector{project(backend_, x, w.mlp_in), Tensor{}};
    visit(MlpPre, pre[0]);
    if (gated) visit(MlpPreLinear, pre[1]);
    const Tensor out =
        pre[0].row_stride == pre[0].cols ? pre[0] : backend_.tensor(x.x.rows, a_.d_mlp);
    if (!a_.mlp_norm && a_.solu_blocks == 1 && !w.gated_bias && !touched(MlpPost))
      return {out, ops::Activate{pre[0], out, a_.activation, pre[1]}, pre};
    activate(w, pre[0], pre[1], out);
    visit(MlpPost, out);
    return {out};
  }

  // SoLU and its LayerNorm are one operation, unless a plan looks inside.
  void activate(const LayerWeights& w, const MatrixRef& pre, const ConstMatrixRef& multiplier,
                const MatrixRef& out) {
    if (a_.mlp_norm && a_.activation == Activation::Solu && !touched(MlpMid) &&
        !touched(MlpLnScale) && !touched(MlpLnNormalized)) {
      return backend_.run(
          ops::SoluNorm{pre, out, a_.epsilon, w.mlp_ln.gain, w.mlp_ln.bias, a_.solu_blocks});
    }
    const MatrixRef blocks = out.reshaped(out.cols / a_.solu_blocks);
    backend_.run(ops::Activate{pre.reshaped(blocks.cols), blocks, a_.activation, multiplier});
    if (w.gated_bias) add(w.gated_bias.repeated(out.rows), out);
    if (!a_.mlp_norm) return;
    visit(MlpMid, out);
    normalize(blocks, blocks, NormKind::Layer, a_.solu_blocks == 1 ? w.mlp_ln : Norm{}, MlpLnScale);
    if (a_.solu_blocks > 1)
      backend_.run(ops::Normalize{out, out, NormKind::None, 0, w.mlp_ln.gain, w.mlp_ln.bias});
  }

  LinearInput normalized(const ConstMatrixRef& x, const Norm& w, SiteKind scale_site) {
    const Tensor out = backend_.tensor(x.rows, x.cols);
    if (!batch_.looks_inside_norm({scale_site, layer_}))
      return {out, ops::Normalize{x, out, a_.norm, a_.epsilon, w.gain, w.bias}};
    normalize(x, out, a_.norm, w, scale_site);
    return {out};
  }

  void normalize(const ConstMatrixRef& x, const MatrixRef& out, NormKind kind, const Norm& w,
                 SiteKind scale_site) const {
    batch_.normalize(x, out, kind, w, {scale_site, layer_});
  }

  Tensor position_embeddings(std::span<const std::int32_t> positions) {
    Tensor out = backend_.tensor(std::ssize(positions), a_.d_model);
    backend_.run(ops::Gather{model_.weights.pos_embed, positions, out});
    return out;
  }

  // Every layer of a shortformer reads the position embeddings, as edited.
  void keep_positions(const Tensor& positions) {
    for (const Batch::Row& row : batch_.rows()) positions_[row.plan] = part(positions, row);
  }

  Tensor with_positions(const Tensor& x) {
    Tensor out = backend_.clone(x);
    for (const Batch::Row& row : batch_.rows()) {
      Tensor& own = positions_[row.plan];
      if (!own)
        own = position_embeddings(std::span(batch_.positions()).subspan(row.offset, row.length()));
      add(own, part(out, row));
    }
    return out;
  }

  static Tensor part(const Tensor& x, const Batch::Row& row) {
    return {x.row_range(row.offset, row.length()), x.buffer};
  }
  void add(const ConstMatrixRef& x, const MatrixRef& out) {
    backend_.run(ops::Combine{.x = x, .out = out, .accumulate = true});
  }
  void visit(SiteKind kind, const MatrixRef& x) const { batch_.visit({kind, layer_}, x); }
  bool touched(SiteKind kind) const { return batch_.touches({kind, layer_}); }
  bool continues_past(SiteKind kind) const { return batch_.continues_past({kind, layer_}); }

  const Model& model_;
  const Architecture& a_;
  Backend& backend_;
  Batch& batch_;
  Index layer_ = 0;
  std::map<const RowPlan*, Tensor> positions_;
};

}  // namespace

std::vector<RowResult> forward(const Model& model, std::span<const RowPlan> plans, const Task& task,
                               const BatchPlan& together) {
  std::vector<RowResult> results(plans.size());
  Batch batch(model, plans, results, &together);
  Pass(model, batch).run(task);
  return results;
}

RowResult forward(const Model& model, const RowPlan& plan, const Task& task) {
  return std::move(forward(model, std::span(&plan, 1), task).front());
}

Tensor mlp_output(const Model& model, Index layer, const ConstMatrixRef& residual) {
  Batch no_rows(model, {}, {});
  return Pass(model, no_rows).mlp_alone(model.weights.layers[layer], residual);
}

ops::Attention attention_op(const Architecture& architecture, Index layer,
                            std::span<const ops::AttentionRow> rows) {
  const LayerAttention& own = architecture.attention[layer];
  return {rows, architecture.d_head, own.scale, architecture.score_cap, own.window};
}

float mean_loss(std::span<const float> token_losses) {
  if (token_losses.empty()) return std::numeric_limits<float>::quiet_NaN();
  const double sum = std::accumulate(token_losses.begin(), token_losses.end(), 0.0);
  return static_cast<float>(sum / static_cast<double>(token_losses.size()));
}

}  // namespace residua
