#include "engine/paths/attention.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "engine/compute/cpu/simd.h"
#include "engine/compute/parallel.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/model/folding.h"
#include "engine/model/forward.h"
#include "engine/model/head_reader.h"

namespace residua {
namespace {

// Heads go to the backend together while their patterns fit in this many values.
constexpr Index kValuesAtOnce = 4 << 20;

// Of each query head.
Tensor values_of(const PromptRun& run, Index layer, bool folded) {
  Backend& backend = *run.model->backend;
  Tensor values = backend.clone(ungrouped(*run.model, {.v = run.attention[layer].v}).v);
  if (!folded) return values;
  const Tensor constant = mixed_constant(*run.model, layer);
  backend.run(ops::Combine{ConstMatrixRef(constant).repeated(values.rows), values, -1, true});
  return values;
}

// One column: what each key's attention is multiplied by.
Tensor key_weights(const Model& model, const MatrixRef& values, HeadId id, PatternOptions options) {
  const Architecture& a = model.architecture;
  Backend& backend = *model.backend;
  const MatrixRef own = values.col_range(id.head * a.d_head, a.d_head);
  Tensor norms = backend.tensor(values.rows, 1);
  if (options.weighting == Weighting::Value) {
    backend.run(ops::BlockNorms{own, norms});
    return norms;
  }
  const Weight& w_o = model.weights.layers[id.layer].o.matrix;
  const Tensor outputs = backend.tensor(values.rows, a.d_model);
  backend.run(ops::Product{own, w_o.row_range(id.head * a.d_head, a.d_head), outputs});
  backend.run(ops::BlockNorms{outputs, norms, options.folded && centres_writes(a)});
  return norms;
}

// The stacked patterns of some heads of one layer.
Tensor raw_patterns(const PromptRun& run, std::span<const HeadId> heads) {
  const Architecture& a = run.model->architecture;
  const Index n = run.length();
  const Index layer = heads.front().layer;
  const AttentionInputs& in = run.attention[layer];
  Tensor stacked = run.model->backend->tensor(std::ssize(heads) * n, n);
  std::vector<ops::AttentionRow> rows;
  for (const HeadId id : heads) {
    const MatrixRef own = stacked.row_range(std::ssize(rows) * n, n);
    rows.emplace_back(queries_and_keys(in, id.head, a.d_head, 0, n)).pattern = own;
  }
  run.model->backend->run(attention_op(a, layer, rows));
  return stacked;
}

// The same, weighted and pooled where they are, so that only what will be shown comes back.
Tensor reduced_patterns(const PromptRun& run, std::span<const HeadId> heads,
                        const PatternsRequest& request, Index block) {
  const PatternOptions options = request.options;
  Tensor stacked = raw_patterns(run, heads);
  if (request.through) {
    const Tensor second =
        std::exchange(stacked, run.model->backend->tensor(stacked.rows, stacked.cols));
    run.model->backend->run(
        ops::Product{second, raw_patterns(run, {&*request.through, 1}), stacked});
  }
  const bool weighted = options.weighting != Weighting::Raw;
  if (!weighted && block == 1) return stacked;
  const Index n = run.length();
  const Index side = ceil_div(n, block);
  const Index layer = heads.front().layer;
  const Tensor values = weighted ? values_of(run, layer, options.folded) : Tensor{};
  Tensor pooled = run.model->backend->tensor(std::ssize(heads) * side, side);
  for (Index i = 0; i < std::ssize(heads); ++i) {
    const Tensor weights = weighted ? key_weights(*run.model, values, heads[i], options) : Tensor{};
    run.model->backend->run(ops::MaxPool{stacked.row_range(i * n, n),
                                         pooled.row_range(i * side, side), block,
                                         ConstMatrixRef(weights).transposed()});
  }
  return pooled;
}

// The same, for heads of any layers.
Tensor stacked_patterns(const PromptRun& run, std::span<const HeadId> heads,
                        const PatternsRequest& request, Index block,
                        const std::function<void(Index)>& report) {
  Backend& backend = *run.model->backend;
  const Index count = std::ssize(heads);
  const Index side = ceil_div(run.length(), block);
  Tensor all;
  for (Index first = 0, end = 0; first < count; first = end) {
    report(first);
    while (end < count && end - first < heads_at_once(run.length()) &&
           heads[end].layer == heads[first].layer)
      ++end;
    Tensor part = reduced_patterns(run, heads.subspan(first, end - first), request, block);
    if (end - first == count) return part;
    if (!all) all = backend.tensor(count * side, side);
    backend.run(ops::Combine{part, all.row_range(first * side, part.rows)});
  }
  return all;
}

// In one copy, since each makes the host wait for a GPU.
void download(Backend& backend, const Tensor& stacked, std::span<const HeadId> heads, Index block,
              std::span<HeadPattern> out) {
  const Index side = stacked.cols;
  const std::vector<float> copy =
      backend.is_host() ? std::vector<float>() : backend.download(stacked);
  const float* const values = backend.is_host() ? stacked.data : copy.data();
  parallel_for(std::ssize(heads), backend.threads(), [&](Index i) {
    const float* const own = values + i * side * side;
    out[i] = {heads[i], block, side, {own, own + side * side}, cpu::simd().max(own, side * side)};
  });
}

}  // namespace

Index heads_at_once(Index side) { return std::max<Index>(kValuesAtOnce / (side * side), 1); }

Patterns attention_patterns(const PromptRun& run, const PatternsRequest& request,
                            const Task& task) {
  const Model& model = *run.model;
  const Index n = run.length();
  const Index count = std::ssize(request.heads);
  const Index block = request.max_side > 0 ? ceil_div(n, request.max_side) : 1;
  const Index bytes = count * ceil_div(n, block) * ceil_div(n, block) * 4;
  if (bytes > kValuesAtOnce * 64 && bytes > available_memory()) {
    throw Error(fmt::format("{} of {} need {}, which is more memory than is free",
                            counted(count, "pattern"), counted(n, "token"), byte_size(bytes)),
                "Choose fewer heads, or a shorter text");
  }
  for (const HeadId id : request.heads) {
    expect(id.layer >= 0 && id.layer < std::ssize(run.attention), "the run kept the head's layer");
    if (request.through) Edge{*request.through, id}.check();
  }

  expect(!request.through || request.options.weighting == Weighting::Raw,
         "a virtual head's pattern is raw");
  Patterns result{
      .options = request.options, .provenance = run.provenance, .through = request.through};
  result.provenance.folded = request.options.folded;
  const Index side = ceil_div(n, block);
  // The host's own patterns are copied out while they are still in its cache.
  const Index a_download = model.backend->is_host()
                               ? std::min(heads_at_once(n), model.architecture.n_heads)
                               : heads_at_once(side);
  for (Index first = 0; first < count; first += a_download) {
    const auto heads = std::span(request.heads).subspan(first, std::min(a_download, count - first));
    const auto report = [&](Index done) {
      task.report({"Computing patterns", first + done, count});
    };
    result.heads.resize(first + heads.size());
    download(*model.backend, stacked_patterns(run, heads, request, block, report), heads, block,
             std::span(result.heads).subspan(first));
  }
  return result;
}

Index thumbnail_side(const Architecture& architecture) {
  return std::clamp<Index>(1536 / std::max(architecture.n_layers, architecture.n_heads), 16, 128);
}

}  // namespace residua
