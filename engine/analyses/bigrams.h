#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/bigrams.h"

namespace residua {

struct BigramsAnalysis {
  static constexpr About about{"bigrams", "What a token predicts on the direct path"};

  enum class Figure { Table, Corpus };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Table, "table"}, {Figure::Corpus, "corpus"}});
  }

  std::string first;
  bool by_id = false;
  Embedding embedding = Embedding::Auto;
  Index top = 10;
  CorpusRequest corpus;
  Figure figure = Figure::Table;

  void parameters(Parameters& p) {
    p("token", first, "The first token").shown_as("TOKEN").required();
    list_by_id(p, by_id);
    list_embedding(p, embedding);
    list_top(p, top).on_page(12);
    list_corpus(p, corpus);
    list_figure(p, figure);
  }

  TokenId token(const Vocabulary& vocabulary) const {
    return single_token(vocabulary, first, by_id);
  }

  void resolve(Session& session) const {
    refuse_if(figure == Figure::Corpus && corpus.paths.empty(), "--figure corpus needs --corpus");
    token(session.vocabulary());
  }

  Bigrams run(Session& session) const {
    const TokenCorpus* text = session.corpus(corpus);
    return bigrams(session.weights(), token(session.vocabulary()), embedding, top, text,
                   session.task);
  }

  Json to_json(const Bigrams& table, Session& session) const {
    const Vocabulary& vocabulary = session.vocabulary();
    Json out{{"raised", tokens_json(vocabulary, table.raised)},
             {"lowered", tokens_json(vocabulary, table.lowered)}};
    if (!corpus.paths.empty())
      out.update({{"correlation", table.correlation}, {"observed", Json::array()}});
    for (const ObservedBigram& pair : table.observed) {
      out["observed"]
          .emplace_back(token_json(vocabulary, pair.next))
          .update({{"count", pair.count},
                   {"log_prob", tidy(pair.log_prob)},
                   {"value", tidy(pair.logit)}});
    }
    return out;
  }
};

}  // namespace residua
