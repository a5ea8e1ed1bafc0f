#include "engine/train/optimizer.h"

#include <cmath>

namespace residua::train {

double Optimizer::step(const Schedule& s, Index step) const {
  Backend& backend = *parameters.model().backend;
  const Tensor lengths = backend.tensor(gradient.rows, 1);
  backend.run(ops::BlockNorms{gradient, lengths});
  double squares = 0;
  for (const double each : backend.download(lengths)) squares += each * each;
  const double length = std::sqrt(squares);
  if (!std::isfinite(length)) return length;

  const double rate = s.rate_at(step);
  const double second = std::sqrt(1 - std::pow(s.beta2, step));
  for (const auto kind : {Parameter::Kind::Decayed, Parameter::Kind::Plain}) {
    const ops::AdamSettings settings{
        .gradient_scale =
            static_cast<float>(s.clip > 0 ? std::min(s.clip / (length + 1e-6), 1.0) : 1),
        .beta1 = static_cast<float>(s.beta1),
        .beta2 = static_cast<float>(s.beta2),
        .kept =
            static_cast<float>(kind == Parameter::Kind::Decayed ? 1 - rate * s.weight_decay : 1),
        .rate = static_cast<float>(rate * second / (1 - std::pow(s.beta1, step))),
        .epsilon = static_cast<float>(1e-8 * second)};
    const auto own = [&](const MatrixRef& block) { return parameters.rows_of(block, kind); };
    backend.run(
        ops::AdamW{own(gradient), own(parameters.weights()), own(mean), own(square), settings});
  }
  return length;
}

}  // namespace residua::train
