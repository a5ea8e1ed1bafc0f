#include "engine/circuits/residual_stream.h"

#include <algorithm>
#include <numeric>

#include "engine/circuits/eigenvalues.h"
#include "engine/circuits/head_structure.h"
#include "engine/core/disk_cache.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

SmallMatrix gram_of(const FoldedModel& model, Index size,
                    const std::function<Matrix(Index, Index)>& rows, const Task& task) {
  Backend& backend = *model.model().backend;
  const Tensor sum = backend.tensor(model.architecture().d_model, model.architecture().d_model);
  for_each_stretch(size, "Multiplying out the vocabulary", task, [&](Index first, Index count) {
    const Matrix part = rows(first, count);
    backend.run(
        ops::Product{.a = part.transposed(), .b = part, .out = sum, .accumulate = first > 0});
  });
  return Matrix::of(backend, sum).small();
}

std::vector<float> packed_spectra(const FoldedModel& model, const Task& task) {
  const Architecture& a = model.architecture();
  const Index d = a.d_model;
  std::array grams{
      gram_of(
          model, a.d_vocab, [&](Index first, Index count) { return model.embedding(first, count); },
          task),
      gram_of(
          model, a.d_vocab_out,
          [&](Index first, Index count) { return model.unembedding(first, count); }, task)};
  std::vector<float> packed;
  SmallMatrix joint{d, d, std::vector<double>(d * d)};
  for (SmallMatrix& gram : grams) {
    task.report({"Finding singular values"});
    double trace = 0;
    for (const double square : symmetric_eigen(gram, false).values) {
      packed.push_back(static_cast<float>(std::sqrt(std::max(square, 0.0))));
      trace += square;
    }
    for (Index i = 0; i < d * d && trace > 0; ++i) joint.values[i] += gram.values[i] /= trace;
  }
  task.report({"Finding the joint axes"});
  Backend& backend = *model.model().backend;
  const SmallMatrix axes = symmetric_eigen(joint).vectors;
  for (const SmallMatrix& gram : grams) {
    const std::vector<float> mapped =
        (Matrix::of(backend, axes) * Matrix::of(backend, gram)).values();
    for (Index i = 0; i < d; ++i)
      packed.push_back(static_cast<float>(
          std::inner_product(&mapped[i * d], &mapped[i * d] + d, &axes.values[i * d], 0.0)));
  }
  return packed;
}

}  // namespace

StreamSpectra stream_spectra(const FoldedModel& model, const Task& task) {
  const std::vector<float> packed =
      cached("stream " + model.cache_key(), [&] { return packed_spectra(model, task); });
  const Index d = model.architecture().d_model;
  const auto part = [&](Index i) {
    return std::vector<float>(packed.begin() + i * d, packed.begin() + (i + 1) * d);
  };
  return {part(0), part(1), part(2), part(3)};
}

CleanUp clean_up(const FoldedModel& model, Index top, std::uint64_t seed, const Task& task) {
  const Architecture& a = model.architecture();
  CleanUp found;
  for (Index layer = 0; layer < a.n_layers && a.mlp != MlpKind::None; ++layer) {
    task.report({"Comparing the neurons' weights", layer, a.n_layers});
    const Matrix in = model.neuron_inputs(layer);
    const Matrix out = model.neuron_outputs(layer);
    // The law of cosines, so that only three lengths for each neuron leave the backend.
    const std::array sides{lengths_of(in), lengths_of(out), lengths_of(in - out)};
    for (Index i = 0; i < a.d_mlp; ++i) {
      const auto [x, y, gap] = std::array<double, 3>{sides[0][i], sides[1][i], sides[2][i]};
      const double opposition = x * y > 0 ? (gap * gap - x * x - y * y) / (2 * x * y) : 0;
      if (opposition > 0) found.neurons.push_back({layer, i, static_cast<float>(opposition)});
    }
  }
  found.neurons = largest(found.neurons, top);
  for (Entry& neuron : found.neurons) neuron.value = -neuron.value;

  const Spectra spectra = head_spectra(model, {.circuit = Circuit::Ov}, task);
  const auto add_heads = [&](Index layer, const ConstMatrixRef& stacked) {
    const Index n = stacked.cols;
    for (Index head = 0; head < a.n_heads && n > 1; ++head) {
      const double positivity = spectra.find({layer, head})->positivity;
      if (!(positivity < 0)) continue;
      // Position 0 has nowhere else to look.
      const ConstMatrixRef diagonal{stacked.at(head * n + 1, 1), DType::F32, n - 1, 1,
                                    stacked.row_stride + 1};
      const std::vector<float> own = model.model().backend->download(diagonal);
      found.heads.push_back({{layer, head},
                             static_cast<float>(positivity),
                             std::reduce(own.begin(), own.end()) / static_cast<float>(n - 1)});
    }
  };
  on_random_tokens(model.model(), SiteKind::Pattern, a.n_layers, seed, add_heads, task);
  std::ranges::stable_sort(found.heads, {}, [](const CleanUpHead& head) {
    return head.positivity * head.self_attention;
  });
  found.heads.resize(std::min(top, std::ssize(found.heads)));
  return found;
}

}  // namespace residua
