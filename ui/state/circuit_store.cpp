#include "ui/state/circuit_store.h"

namespace residua::ui {
namespace {

// The OV matrix alone is quicker, but shows copying only if tokens are read and written alike.
Circuit copying_circuit(const Weights& weights) {
  return weights.embed.data == weights.unembed.matrix.data ? Circuit::Ov : Circuit::FullOv;
}

}  // namespace

CircuitStore::CircuitStore(JobRunner& runner, ModelStore& models, PatternStore& patterns,
                           std::uint64_t seed)
    : models_(models),
      patterns_(patterns),
      seed_(seed),
      corpus_(runner, Lane::Files),
      summary_(runner, Lane::Background) {
  connect(&models, &ModelStore::current_changed, this, [this] {
    fold();
    set_corpus(CorpusRequest(corpus_request_));
  });
  connect(&patterns, &PatternStore::options_changed, this, [this] {
    if (weights_ && weights_->folded() != patterns_.options().folded) fold();
  });
  connect(&corpus_, &Job::changed, this,
          [this, last = std::shared_ptr<const TokenCorpus>()]() mutable {
            if (std::exchange(last, corpus_.value()) != corpus_.value()) revise();
          });
}

void CircuitStore::revise() {
  results_ = std::make_shared<ResultCache>();
  ++revision_;
  emit changed();
}

void CircuitStore::fold() {
  const ModelPtr& open = models_.current();
  weights_ =
      open ? std::make_shared<const FoldedModel>(open->model, patterns_.options().folded) : nullptr;
  summary_.set(nullptr);
  revise();
  if (!open || open->architecture().n_layers == 0) return;
  summary_.compute("Reading the heads' weights",
                   [model = weights_, seed = seed_](const Task& task) {
                     const Circuit circuit = copying_circuit(model->model().weights);
                     WeightSummary summary{head_spectra(*model, {.circuit = circuit}, task)};
                     if (model->architecture().n_layers > 1)
                       summary.maps = compositions(*model, kCompositionKinds, seed, task);
                     return summary;
                   });
}

void CircuitStore::set_corpus(const CorpusRequest& request) {
  corpus_request_ = request;
  corpus_.set(nullptr);
  if (request.paths.empty() || !models_.current()) return;
  corpus_.compute("Reading the corpus",
                  [vocabulary = models_.current()->model->vocabulary, request](const Task& task) {
                    return tokenize_corpus(vocabulary, request, task);
                  });
}

}  // namespace residua::ui
