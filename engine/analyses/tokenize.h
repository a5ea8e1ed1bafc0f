#pragma once

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/core/csv.h"
#include "engine/core/strings.h"

namespace residua {

struct TokenizeAnalysis {
  static constexpr About about{"tokenize", "Split a text into tokens", kReadsText, kWritesTable};

  struct Tokens : Prompt {
    Vocabulary vocabulary;
  };

  void parameters(Parameters&) {}

  Tokens run(Session& session) const {
    const Vocabulary vocabulary = open_vocabulary(session.inputs.open, session.task);
    return {session.encode(vocabulary, 0), vocabulary};
  }

  Provenance provenance(const Tokens& tokens, Session& session) const {
    return {.model = session.inputs.open.model,
            .device = "cpu",
            .start_token = tokens.has_start_token ? tokens.vocabulary.start_token : std::nullopt};
  }

  Json to_json(const Tokens& tokens, Session&) const {
    Json offsets = Json::array();
    for (const auto [begin, end] : tokens.ranges) offsets.push_back({begin, end});
    return {{"ids", tokens.ids},
            {"tokens", texts_json(tokens.vocabulary, tokens.ids)},
            {"offsets", std::move(offsets)}};
  }

  std::string to_terminal(const Tokens& tokens, Session&) const {
    TextTable table{"", {{"position", "id", "token"}}};
    for (const TokenId id : tokens.ids)
      table.rows.push_back({std::to_string(table.rows.size() - 1), std::to_string(id),
                            token_label(tokens.vocabulary.text_of(id))});
    return to_text(table);
  }

  bool write(const Tokens& tokens, Session& session) const {
    CsvWriter csv(session.output);
    csv.row("position", "id", "token", "begin", "end");
    for (Index i = 0; i < std::ssize(tokens.ids); ++i) {
      csv.row(i, Index{tokens.ids[i]}, tokens.vocabulary.text_of(tokens.ids[i]),
              Index{tokens.ranges[i].begin}, Index{tokens.ranges[i].end});
    }
    csv.commit();
    return true;
  }
};

}  // namespace residua
