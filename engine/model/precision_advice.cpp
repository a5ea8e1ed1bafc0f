#include "engine/model/precision_advice.h"

#include <map>

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {

std::optional<PrecisionAdvice> precision_advice(const Model& model) {
  const Backend& backend = *model.backend;
  if (backend.is_host()) return std::nullopt;
  std::map<DType, Index> values;
  const auto count = [&](const Linear& w) {
    values[w.matrix.type] += w.matrix.rows * w.matrix.cols;
  };
  count(model.weights.unembed);
  for (const LayerWeights& w : model.weights.layers) {
    for (const Linear* each : {&w.q, &w.k, &w.v, &w.o, &w.mlp_in, &w.mlp_gate, &w.mlp_out})
      count(*each);
  }
  const Precision own =
      values[DType::F16] > values[DType::BF16] ? Precision::Fp16 : Precision::Bf16;
  const Index narrow = values[stored_type_of(own)];
  constexpr Index kWorthMentioning = 16'000'000;
  if (narrow <= std::max(values[DType::F32], kWorthMentioning) || backend.precision() == own ||
      !backend.supports(own))
    return std::nullopt;
  // Each weight's 2 bytes are read, and then 4 are written and read again.
  return PrecisionAdvice{
      own,
      fmt::format("This checkpoint is stored in {0}. In {1}, every pass widens its weights and "
                  "moves {2} of them instead of {3}{4}. {0} avoids that, but its products keep "
                  "only about {5} digits, which is too few for some models, such as Pythia.",
                  label_of(own), key_of(backend.precision()), byte_size(10 * narrow),
                  byte_size(2 * narrow),
                  backend.precision() == Precision::Float32 ? ", and uses no tensor cores" : "",
                  own == Precision::Bf16 ? 2 : 3)};
}

}  // namespace residua
