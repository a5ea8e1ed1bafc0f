#pragma once

#include <cmath>

#include "engine/corpus/corpus.h"
#include "engine/units/features/dictionary.h"

// How well a dictionary fits a model. Position 0 is left out of every measure, and is never
// replaced, since its activations are of another order.

namespace residua {

/// Adds up L0 and the variance explained over readings.
class FitSums {
 public:
  /// Of a whole text, from its position 0.
  void add(const FeatureLayer::Reading& reading);

  Index tokens() const { return tokens_; }
  /// The mean number of active features on a token.
  float l0() const;
  /// NaN if the targets do not vary.
  float variance_explained() const;
  /// The features that were active at least once.
  Index active_features() const { return std::count(fired_.begin(), fired_.end(), true); }

 private:
  Index tokens_ = 0;
  Index activations_ = 0;
  double squared_error_ = 0;
  double squared_deviation_ = 0;
  std::vector<double> means_;
  std::vector<bool> fired_;
};

struct LayerFit {
  Index layer = 0;
  Index tokens = 0;
  float l0 = NAN;
  float variance_explained = NAN;
  Index active_features = 0;
  /// The model's loss as it is, with the reconstruction in place of the site, and with zeros there.
  float clean_loss = NAN;
  float spliced_loss = NAN;
  float zeroed_loss = NAN;

  /// NaN if zeroing the site costs nothing.
  float loss_recovered() const;
  /// "L0 32.0, 87% of variance explained, 98% of loss recovered (+0.12), on 254 tokens"
  std::string summary() const;
};

using Texts = std::vector<std::vector<TokenId>>;

/// Each document in windows of at most `window` positions, each after any start token. Windows with
/// no position but 0 are left out.
Texts windows_of(const TokenCorpus& corpus, Index window, std::optional<TokenId> start_token);
/// A corpus in windows that suit both the dictionary and the model.
Texts texts_for_fit(const TokenCorpus& corpus, const Dictionary& dictionary, const Model& model,
                    bool start_token);

LayerFit measure_fit(const Model& model, const Dictionary& dictionary, Index layer,
                     const Texts& texts, const Task& task = {});

}  // namespace residua
