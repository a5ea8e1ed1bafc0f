#pragma once

#include "engine/circuits/composition.h"
#include "engine/circuits/eigenvalues.h"
#include "ui/figures/weights_source.h"
#include "ui/state/pattern_store.h"

namespace residua::ui {

/// What the inspector says of every head's weights.
struct WeightSummary {
  Spectra ov;
  std::vector<Composition> maps;  ///< Q, K and V; none for a model of one layer.
};

/// The current model's folded view, and the corpus, which stays when the model changes.
class CircuitStore : public QObject {
  Q_OBJECT

 public:
  CircuitStore(JobRunner& runner, ModelStore& models, PatternStore& patterns, std::uint64_t seed);

  /// Its model is null while none is open.
  const WeightsSource& source() const { return source_; }
  /// Grows whenever `source` changes.
  Index revision() const { return revision_; }

  /// With no paths, there is no corpus.
  void set_corpus(const CorpusRequest& request);
  const CorpusRequest& corpus_request() const { return corpus_request_; }
  Computed<TokenCorpus>& corpus() { return corpus_; }
  Computed<WeightSummary>& summary() { return summary_; }

 signals:
  void changed();

 private:
  void fold();

  ModelStore& models_;
  PatternStore& patterns_;
  WeightsSource source_;
  Index revision_ = 0;
  CorpusRequest corpus_request_;
  Computed<TokenCorpus> corpus_;
  Computed<WeightSummary> summary_;
};

}  // namespace residua::ui
