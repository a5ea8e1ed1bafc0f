#pragma once

#include "engine/checkpoint/dictionary/dictionary_request.h"
#include "engine/checkpoint/dictionary/tap.h"
#include "engine/checkpoint/weight_files.h"
#include "engine/core/choices.h"

namespace residua {

/// How pre-activations become features.
enum class Sparsity { Relu, Gated, JumpRelu, TopK, GroupMax };

constexpr auto choices_of(Sparsity) {
  using enum Sparsity;
  return std::to_array<Choice<Sparsity>>({{Relu, "standard", "ReLU"},
                                          {Gated, "gated", "gated"},
                                          {JumpRelu, "jumprelu", "JumpReLU"},
                                          {TopK, "topk", "TopK"},
                                          {GroupMax, "groupmax", "GroupMax"}});
}

/// What is done to each token before it is encoded. An autoencoder undoes it after decoding.
enum class TokenScaling { None, LayerNorm, FixedLength };

/// One layer's sparse autoencoder or transcoder, checked against a model but not yet loaded:
///
///   features = sparsity((scaling(x) - decoder_bias) encoder + encoder_bias)
///   output = unscaling(features decoder + decoder_bias) + x skip
struct CoderFile {
  using Part = std::optional<StoredTensor>;

  WeightFiles weights;
  std::string format;      ///< "SAELens"
  std::string model_name;  ///< Empty if the files do not say.
  std::string model_hash;  ///< Of that model's weights, if Residua trained the dictionary.
  std::optional<bool> has_start_token;
  Index context = 0;  ///< The positions that it was trained on; zero if the files do not say.
  std::vector<std::string> notes;

  Tap input;
  Tap output;  ///< For an autoencoder, the same as `input`.
  Sparsity sparsity = Sparsity::Relu;
  Index k = 0;
  bool subtracts_bias = false;  ///< From the input, as above.
  TokenScaling scaling = TokenScaling::None;
  float input_factor = 1;  ///< It was trained on the activations times this.
  /// Pre-activations are multiplied by the lengths of the decoder's rows, which are then made one.
  bool rescales = false;
  bool threshold_is_log = false;

  StoredTensor encoder;  ///< [input, features]
  StoredTensor decoder;  ///< [features, output]
  StoredTensor decoder_bias;
  Part encoder_bias;
  Part threshold;  ///< One for each feature, or one for all.
  Part skip;       ///< [input, output]
  Part gate_bias, magnitude_bias, magnitude_log_gain;

  bool is_transcoder() const { return input != output; }
  Index features() const { return encoder.shape[1]; }
  /// "TopK autoencoder"
  std::string kind() const;
};

/// A feature's number takes 24 bits in an index.
constexpr Index kMaxFeatures = (1 << 24) - 1;

/// Whether the folder holds one layer's dictionary, of a format that is read.
bool is_coder_folder(const fs::path& folder);
/// Throws, naming the cause, unless the folder is such a dictionary and fits the model.
CoderFile read_coder(const fs::path& folder, const DictionaryRequest& request,
                     const Architecture& architecture);

}  // namespace residua
