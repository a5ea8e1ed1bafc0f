#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/residual_stream.h"

namespace residua {

struct StreamSpectraAnalysis {
  static constexpr About about{"stream-spectra", "Spectra of the embedding and the unembedding"};

  enum class Figure { Spectra, Joint };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Spectra, "spectra"}, {Figure::Joint, "joint"}});
  }

  Figure figure = Figure::Spectra;

  void parameters(Parameters& p) { list_figure(p, figure); }

  StreamSpectra run(Session& session) const {
    return stream_spectra(session.weights(), session.task);
  }

  Json to_json(const StreamSpectra& spectra, Session&) const {
    Json ranks = Json::array();
    for (std::size_t i = 0; i < spectra.embedding.size(); ++i) {
      ranks.push_back({{"embedding", tidy(spectra.embedding[i])},
                       {"unembedding", tidy(spectra.unembedding[i])},
                       {"embedding_share", tidy(spectra.embedding_share[i])},
                       {"unembedding_share", tidy(spectra.unembedding_share[i])}});
    }
    return {{"ranks", ranks}};
  }
};

}  // namespace residua
