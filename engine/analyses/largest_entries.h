#pragma once

#include "engine/analyses/request/options.h"

namespace residua {

struct LargestEntriesAnalysis {
  static constexpr About about{"largest-entries", "The largest entries of a head's full circuits"};

  TrigramOptions options;
  CorpusRequest corpus;

  void parameters(Parameters& p) {
    options.parameters(p);
    list_corpus(p, corpus);
  }

  void resolve(Session& session) const { note_distance(options.distance, session); }

  LargestEntries run(Session& session) const {
    const TokenCorpus* text = session.corpus(corpus);
    return largest_entries(session.weights(), options.request(), text, session.task);
  }

  Json to_json(const LargestEntries& entries, Session& session) const {
    const auto list = [&](const std::vector<Entry>& found, const char* row, const char* col) {
      Json all = Json::array();
      for (const Entry& entry : found) {
        all.push_back({{row, token_json(session.vocabulary(), static_cast<TokenId>(entry.row))},
                       {col, token_json(session.vocabulary(), static_cast<TokenId>(entry.col))},
                       {"value", tidy(entry.value)}});
      }
      return all;
    };
    Json out = options.to_json(session);
    out.update({{"qk", list(entries.qk, "destination", "source")},
                {"ov", list(entries.ov, "source", "out")}});
    return out;
  }
};

}  // namespace residua
