#include "engine/circuits/eigenvalues.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/compute/parallel.h"
#include "engine/core/disk_cache.h"
#include "engine/core/error.h"
#include "engine/core/random.h"

namespace residua {
namespace {

constexpr Index kSampledTokens = 1000;

// Rotated, the full OV circuit is W_O (W_U W_E) W_V, and the full QK circuit W_Kᵀ (W_Eᵀ W_E) W_Q.
// This is the middle of either, which all heads share.
Matrix middle_of(const FoldedModel& model, Circuit circuit, Embedding embedding, const Task& task) {
  const Architecture& a = model.architecture();
  Backend& backend = *model.model().backend;
  const auto compute = [&] {
    const Matrix vectors =
        embedding == Embedding::Raw ? Matrix{} : model.token_vectors(embedding, task);
    const Tensor sum = backend.tensor(a.d_model, a.d_model);
    for_each_stretch(
        a.d_vocab, "Multiplying out the vocabulary", task, [&](Index first, Index count) {
          const Matrix tokens =
              vectors ? vectors.row_range(first, count) : model.embedding(first, count);
          const Matrix other =
              circuit == Circuit::FullOv ? model.unembedding(first, count) : tokens;
          backend.run(ops::Product{
              .a = other.transposed(), .b = tokens, .out = sum, .accumulate = first > 0});
        });
    return backend.download(sum);
  };
  return Matrix::of(backend, backend.upload(cached(fmt::format("middle {} {} {}", model.cache_key(),
                                                               key_of(circuit), key_of(embedding)),
                                                   compute),
                                            a.d_model));
}

// The real and imaginary parts of each head's eigenvalues in turn.
std::vector<float> packed_spectra(const FoldedModel& model, const EigenRequest& request,
                                  const std::vector<HeadId>& heads, const Task& task) {
  const bool of_qk = request.circuit == Circuit::FullQk;
  const Index d_head = model.architecture().d_head;
  std::map<Embedding, Matrix> middles;
  std::vector<SmallMatrix> rotated;
  for (const HeadId id : heads) {
    const HeadCircuit circuit{id, request.embedding, request.distance, request.through,
                              request.through};
    LowRank product = of_qk ? circuit.qk(model) : circuit.ov(model);
    if (request.circuit != Circuit::Ov) {
      const Embedding embedding = model.resolve(request.embedding, id.layer);
      if (!middles.contains(embedding))
        middles[embedding] = middle_of(model, request.circuit, embedding, task);
      product.left = middles[embedding] * product.left;
    }
    task.report({"Finding eigenvalues", std::ssize(rotated), std::ssize(heads)});
    rotated.push_back((product.right.transposed() * product.left).small());
  }
  std::vector<float> packed(heads.size() * d_head * 2);
  parallel_for(std::ssize(heads), model.model().backend->threads(), [&](Index i) {
    if (task.stop.stop_requested()) throw Cancelled();
    auto out = packed.begin() + i * d_head * 2;
    for (const std::complex<double> z : eigenvalues_of(rotated[i])) {
      *out++ = static_cast<float>(z.real());
      *out++ = static_cast<float>(z.imag());
    }
  });
  return packed;
}

Spectrum random_spectrum(const Architecture& a, std::uint64_t seed) {
  Random random(seed);
  std::array<SmallMatrix, 2> factors;
  for (SmallMatrix& factor : factors) {
    factor = {a.d_head, a.d_model, std::vector<double>(a.d_head * a.d_model)};
    for (double& value : factor.values) value = random.uniform(-1, 1);
  }
  Spectrum values = eigenvalues_of(factors[0] * factors[1].transposed());
  double mean = 0;
  for (const std::complex<double> z : values) mean += std::abs(z) / static_cast<double>(a.d_head);
  for (std::complex<double>& z : values) z /= mean;
  return values;
}

}  // namespace

const HeadSpectrum* Spectra::find(HeadId head) const {
  const auto found = std::ranges::find(heads, head, &HeadSpectrum::head);
  return found == heads.end() ? nullptr : &*found;
}

Spectra head_spectra(const FoldedModel& model, const EigenRequest& request, const Task& task) {
  const Architecture& a = model.architecture();
  if (request.circuit == Circuit::FullOv) require_one_vocabulary(a);
  std::vector<HeadId> heads = request.head ? std::vector{*request.head} : all_heads(a);
  if (request.through && !request.head)
    std::erase_if(heads, [&](HeadId id) { return id.layer <= request.through->layer; });
  if (heads.empty()) {
    throw Error("No head can read " + request.through->label() + ", which is in the last layer",
                a.n_layers == 1 ? "Composition needs two layers: look at the direct circuits"
                                : "Read through an earlier head");
  }
  const HeadCircuit first{heads[0], request.embedding, request.distance, request.through};
  const std::vector<float> packed =
      cached(fmt::format("eigenvalues {} {} {}", first.cache_key(model), key_of(request.circuit),
                         heads.size()),
             [&] { return packed_spectra(model, request, heads, task); });
  Spectra spectra{request, {}, random_spectrum(a, request.seed), model.provenance()};
  spectra.provenance.seed = request.seed;
  auto next = packed.begin();
  for (const HeadId id : heads) {
    Spectrum values(a.d_head);
    for (std::complex<double>& z : values) {
      z = {next[0], next[1]};
      next += 2;
    }
    spectra.heads.push_back({id, values, positivity_of(values)});
  }
  return spectra;
}

CopyingTests copying_tests(const FoldedModel& model, const HeadCircuit& circuit, std::uint64_t seed,
                           const Task& task) {
  require_one_vocabulary(model.architecture());
  std::vector<TokenId> ids = model.model().vocabulary.ordinary_tokens();
  Random random(seed);
  const Index count = std::min(kSampledTokens, std::ssize(ids));
  for (Index i = 0; i < count; ++i) std::swap(ids[i], ids[i + random.below(std::ssize(ids) - i)]);
  ids.resize(count);

  const LowRank ov = circuit.ov(model);
  const LowRank full{circuit.token_vectors(model, task).picked(ids) * ov.left,
                     model.logits(ov.right.transposed()).transposed()};
  const std::vector<float> among = (full.left * full.right.picked(ids).transposed()).values();
  const std::vector<Entry> top = full.largest_in_rows(5, task);
  const Index each = std::ssize(top) / count;
  std::array<Index, 3> hits{};
  for (Index i = 0; i < count; ++i) hits[0] += among[i * count + i] > 0 ? 1 : 0;
  for (Index i = 0; i < std::ssize(top); ++i) {
    // In a zero row every token ties.
    if (top[i].col != ids[top[i].row] || top[i].value == 0) continue;
    hits[1] += i % each == 0 ? 1 : 0;
    ++hits[2];
  }
  const auto share = [&](Index part) {
    return static_cast<float>(part) / static_cast<float>(count);
  };
  return {count, share(hits[0]), share(hits[1]), share(hits[2])};
}

}  // namespace residua
