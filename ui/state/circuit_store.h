#pragma once

#include "engine/analyses/request/result_cache.h"
#include "engine/circuits/composition.h"
#include "engine/circuits/eigenvalues.h"
#include "engine/corpus/corpus.h"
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

  /// Null while no model is open.
  const std::shared_ptr<const FoldedModel>& weights() const { return weights_; }
  /// It starts afresh, and `revision` grows, whenever the weights or the corpus change.
  const std::shared_ptr<ResultCache>& results() const { return results_; }
  Index revision() const { return revision_; }

  /// With no paths, there is no corpus.
  void set_corpus(const CorpusRequest& request);
  const CorpusRequest& corpus_request() const { return corpus_request_; }
  Computed<TokenCorpus>& corpus() { return corpus_; }
  const Computed<TokenCorpus>& corpus() const { return corpus_; }
  Computed<WeightSummary>& summary() { return summary_; }

 signals:
  void changed();

 private:
  void fold();
  void revise();

  ModelStore& models_;
  PatternStore& patterns_;
  std::uint64_t seed_;
  std::shared_ptr<const FoldedModel> weights_;
  std::shared_ptr<ResultCache> results_ = std::make_shared<ResultCache>();
  Index revision_ = 0;
  CorpusRequest corpus_request_;
  Computed<TokenCorpus> corpus_;
  Computed<WeightSummary> summary_;
};

}  // namespace residua::ui
