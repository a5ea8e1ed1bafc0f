#pragma once

#include <filesystem>
#include <span>

#include "engine/core/task.h"
#include "engine/text/vocabulary.h"

namespace residua {

struct CorpusRequest {
  /// Files, and folders to search. By extension, less any .gz or .zst: .jsonl, .ndjson and .json
  /// are JSON Lines, .csv and .tsv tables, and anything else one document of text.
  std::vector<std::string> paths;
  std::string column;  ///< Of the text. If empty, it is found.
  Index max_tokens = 20'000'000;
  Index buffer_bytes = 1 << 16;
};

struct CorpusReport {
  Index files = 0;
  Index documents = 0;
  Index skipped_files = 0;
  Index bad_rows = 0;
  /// All that was left out or decided, in words. Past a few dozen, only the counts grow.
  std::vector<std::string> notes;
};

/// Streams the documents. A long one comes in pieces, cut at line ends where tokenizers cut too.
/// `use` returns whether to go on. A named file that cannot be read is an error; one found in a
/// folder is counted and reported.
CorpusReport read_corpus(
    const CorpusRequest& request,
    const std::function<bool(std::string_view text, bool starts_document)>& use,
    const Task& task = {}, const std::function<void(const std::filesystem::path&)>& on_file = {});

/// For a corpus that gave no tokens.
Error no_text_in(const CorpusReport& report);

struct TokenCorpus {
  CorpusRequest request;
  CorpusReport report;
  std::vector<TokenId> ids;
  std::vector<Index> ends;    ///< Of each document in `ids`.
  std::vector<Index> counts;  ///< By token.

  std::span<const TokenId> document(Index index) const;
  /// "1,024 tokens in 3 documents; 2 bad rows"
  std::string summary() const;
};

/// The first `max_tokens` tokens, with no start tokens. Throws if there are none.
TokenCorpus tokenize_corpus(const Vocabulary& vocabulary, const CorpusRequest& request,
                            const Task& task = {});

}  // namespace residua
