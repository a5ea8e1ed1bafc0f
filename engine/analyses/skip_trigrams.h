#pragma once

#include "engine/analyses/request/options.h"

namespace residua {

constexpr auto choices_of(Side) {
  using enum Side;
  return std::to_array<Choice<Side>>({{Source, "source", "Source token"},
                                      {Destination, "destination", "Destination token"},
                                      {Out, "out", "Output token"}});
}

struct SkipTrigramsAnalysis {
  static constexpr About about{"skip-trigrams",
                               "What attends to a token through a head, and what it then raises"};

  enum class Figure { Table, Bugs };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Table, "table"}, {Figure::Bugs, "bugs"}});
  }

  TrigramOptions options;
  std::string source;
  std::string destination;
  std::string out;
  bool by_id = false;
  CorpusRequest corpus;
  Figure figure = Figure::Table;

  void parameters(Parameters& p) {
    p("source", source, "The token attended to").shown_as("TOKEN");
    p("destination", destination, "The token that attends").shown_as("TOKEN");
    p("out", out, "The token predicted").shown_as("TOKEN");
    list_by_id(p, by_id);
    options.parameters(p);
    list_corpus(p, corpus).presentation();
    list_figure(p, figure);
  }

  Side side() const {
    return !source.empty() ? Side::Source : out.empty() ? Side::Destination : Side::Out;
  }
  TokenId token(const Vocabulary& vocabulary) const {
    return single_token(vocabulary, source + destination + out, by_id);
  }

  void resolve(Session& session) const {
    refuse_if(int{source.empty()} + int{destination.empty()} + int{out.empty()} != 2,
              "give one of --source, --destination and --out");
    refuse_if((figure == Figure::Bugs || !corpus.paths.empty()) && source.empty(),
              "--figure bugs and --corpus need --source");
    note_distance(options.distance, session);
    token(session.vocabulary());
    session.corpus(corpus);
  }

  SkipTrigrams run(Session& session) const {
    return skip_trigrams(session.weights(), options.request(), side(), token(session.vocabulary()),
                         session.task);
  }

  /// How often each destination and out follow the source. Empty if there is no corpus.
  std::vector<Index> counts(const SkipTrigrams& table, Session& session) const {
    const TokenCorpus* text = session.corpus(corpus);
    if (text == nullptr) return {};
    return count_trigrams(*text, token(session.vocabulary()), table, session.architecture().n_ctx);
  }

  Json to_json(const SkipTrigrams& table, Session& session) const {
    Json json = options.to_json(session);
    if (source.empty()) json["sources"] = tokens_json(session.vocabulary(), table.sources);
    json["destinations"] = tokens_json(session.vocabulary(), table.destinations);
    json["outs"] = tokens_json(session.vocabulary(), table.outs);
    const std::vector<Index> seen = counts(table, session);
    for (auto row = seen.begin(); row != seen.end(); row += std::ssize(table.outs))
      json["counts"].push_back(std::vector(row, row + std::ssize(table.outs)));
    return json;
  }
};

}  // namespace residua
