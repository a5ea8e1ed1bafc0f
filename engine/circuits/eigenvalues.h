#pragma once

#include "engine/circuits/head_circuit.h"
#include "engine/core/choices.h"

namespace residua {

enum class Circuit {
  Ov,      ///< W_V W_O, in the residual stream.
  FullOv,  ///< W_E OV W_U: positive eigenvalues raise the attended token.
  FullQk,  ///< W_E QK W_Eᵀ: positive eigenvalues match the same token.
};

constexpr auto choices_of(Circuit) {
  using enum Circuit;
  return std::to_array<Choice<Circuit>>(
      {{Ov, "ov", "OV"}, {FullOv, "full-ov", "Full OV"}, {FullQk, "qk", "Full QK"}});
}
inline constexpr auto kCircuits = values_of<Circuit>();

struct EigenRequest {
  Circuit circuit = Circuit::FullOv;
  Embedding embedding = Embedding::Raw;
  /// Keys are read through this head, or for the OV circuits values. It leaves only later heads.
  std::optional<HeadId> through;
  Index distance = 0;
  std::optional<HeadId> head;  ///< By default all.
  std::uint64_t seed = 0;
};

struct HeadSpectrum {
  HeadId head;
  Spectrum eigenvalues;
  double positivity = NAN;
};

struct Spectra {
  EigenRequest request;
  std::vector<HeadSpectrum> heads;
  /// Of a head with random factors, scaled to a mean size of one.
  Spectrum random;
  Provenance provenance;

  /// Null if the head is not among them.
  const HeadSpectrum* find(HeadId head) const;
};

Spectra head_spectra(const FoldedModel& model, const EigenRequest& request, const Task& task = {});

/// Shares of a seeded sample of tokens, in the full OV circuit.
struct CopyingTests {
  Index sample = 0;
  float positive_diagonal = 0;  ///< The token raises itself.
  float own_top_1 = 0;          ///< It raises none more.
  float own_top_5 = 0;
};

CopyingTests copying_tests(const FoldedModel& model, const HeadCircuit& circuit, std::uint64_t seed,
                           const Task& task = {});

}  // namespace residua
