#pragma once

#include "engine/analyses/request/options.h"
#include "engine/units/features/fit.h"

namespace residua {

struct DictionaryFitAnalysis {
  static constexpr About about{"dictionary-fit",
                               "A dictionary's L0, variance explained and loss recovered",
                               {.model = true, .dictionary = true}};

  /// With no paths, it is the sample of text that comes with Residua.
  CorpusRequest corpus{.max_tokens = 10'000};

  void parameters(Parameters& p) { list_corpus(p, corpus); }

  std::vector<LayerFit> run(Session& session) const;
  Provenance provenance(const std::vector<LayerFit>&, Session& session) const {
    return session.model()->provenance(session.start_token());
  }
  Json to_json(const std::vector<LayerFit>& fits, Session& session) const;
  std::string to_terminal(const std::vector<LayerFit>& fits, Session& session) const;
};

}  // namespace residua
