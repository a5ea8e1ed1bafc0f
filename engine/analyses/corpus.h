#pragma once

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/core/csv.h"

namespace residua {

struct CorpusAnalysis {
  static constexpr About about{"corpus", "Count a corpus's tokens, and say what could not be read",
                               kReadsModel, kWritesTable};

  struct Counts {
    Vocabulary vocabulary;
    std::shared_ptr<const TokenCorpus> corpus;
    std::vector<TokenId> ids;  ///< Those that occur, commonest first.
  };

  CorpusRequest corpus;
  Index top = 10;

  void parameters(Parameters& p) {
    list_corpus(p, corpus).required();
    list_top(p, top).presentation();
  }

  Counts run(Session& session) const {
    const Vocabulary vocabulary = open_vocabulary(session.inputs.open, session.task);
    const TokenCorpus& read = *session.corpus(corpus, &vocabulary);
    std::vector<TokenId> ids = distinct(read.ids);
    std::ranges::stable_sort(ids, std::greater(), [&](TokenId id) { return read.counts[id]; });
    return {vocabulary, session.loaded.corpus, ids};
  }

  Provenance provenance(const Counts&, Session& session) const {
    return {.model = session.inputs.open.model, .device = "cpu"};
  }

  Json to_json(const Counts& counts, Session&) const {
    const CorpusReport& report = counts.corpus->report;
    Json out{{"tokens", counts.corpus->ids.size()},
             {"documents", report.documents},
             {"files", report.files},
             {"skipped_files", report.skipped_files},
             {"bad_rows", report.bad_rows},
             {"notes", report.notes}};
    for (const TokenId id : std::span(counts.ids).first(std::min(top, std::ssize(counts.ids))))
      out["commonest"].emplace_back(token_json(counts.vocabulary, id))["count"] =
          counts.corpus->counts[id];
    return out;
  }

  bool write(const Counts& counts, Session& session) const {
    CsvWriter csv(session.output);
    csv.row("id", "token", "count");
    for (const TokenId id : counts.ids)
      csv.row(Index{id}, counts.vocabulary.text_of(id), counts.corpus->counts[id]);
    csv.commit();
    return true;
  }
};

}  // namespace residua
