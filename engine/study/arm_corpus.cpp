#include "engine/study/arm_corpus.h"

#include <set>

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua::study {
namespace {

bool is_cut(const Coverage& corpus) { return corpus.tokens >= corpus.request.max_tokens; }

// A limit takes the corpus's first tokens, so its last paths may never have been reached.
std::vector<std::string> paths_read(const Coverage& corpus) try {
  if (!is_cut(corpus) || corpus.request.paths.size() == 1) return corpus.request.paths;
  std::vector<std::string> read;
  Index documents = 0;
  for (const std::string& path : corpus.request.paths) {
    const Index before = documents;
    read_corpus({{path}, corpus.request.column}, [&](std::string_view, bool starts_document) {
      documents += starts_document ? 1 : 0;
      return documents < corpus.documents;
    });
    if (documents > before) read.push_back(path);
    if (documents >= corpus.documents) break;
  }
  return read;
} catch (const Error&) {
  // The text has moved since the scan.
  return corpus.request.paths;
}

std::string corpus_names(const IndexInfo& info) {
  std::set<std::string> names;
  for (const Coverage& corpus : info.corpora) {
    for (const fs::path path : paths_read(corpus))
      names.insert(
          printable((path.has_filename() ? path : path.parent_path()).filename().string()));
  }
  std::vector<std::string> listed(names.begin(), names.end());
  listed.resize(std::min<std::size_t>(listed.size(), 3));
  return join(listed, ", ") +
         (names.size() > 3 ? fmt::format(" and {} more", names.size() - 3) : "");
}

// Each index's windows, as "which of them, of which text".
auto windows_of(const IndexInfo& info) {
  std::set<std::pair<std::string, std::vector<bool>>> all;
  for (const Coverage& corpus : info.corpora) all.emplace(corpus.fingerprint, corpus.done);
  return all;
}

}  // namespace

void require_same_text(const Plan& plan, const Arm& arm, const NeuronIndex& index,
                       const NeuronIndex& first) {
  const IndexInfo& a = first.info();
  const IndexInfo& b = index.info();
  const auto refuse = [&](const std::string& what, const std::string& remedy) {
    throw Error(fmt::format("The arms '{}' and '{}' {}, so a rater could tell them apart",
                            plan.arms[0].name, arm.name, what),
                remedy);
  };
  const auto other_text = [&] {
    return fmt::format("were scanned on different text ({} of {}, and {} of {})", a.summary(),
                       corpus_names(a), b.summary(), corpus_names(b));
  };
  // Models pad their vocabularies to different sizes.
  const auto [ours, theirs] = std::ranges::mismatch(first.token_texts(), index.token_texts());
  const bool same_tokens = ours == first.token_texts().end() || theirs == index.token_texts().end();
  const bool same_cuts =
      a.window == b.window && a.provenance.start_token == b.provenance.start_token;
  if (same_tokens && same_cuts) {
    if (windows_of(a) == windows_of(b)) return;
    refuse(other_text(),
           "Scan each model to the end of the same corpus, with the same limit on tokens");
  }
  if (!plan.whole_words) {
    refuse(same_tokens ? "differ in their windows or start tokens" : "have different tokenizers",
           "Scan them alike, or shade whole words (--whole-words), which the report records");
  }
  // Tokens cannot be compared here, so the files' names and their documents stand for the text.
  if (corpus_names(a) != corpus_names(b) || a.documents() != b.documents() || !a.is_complete() ||
      !b.is_complete()) {
    refuse(other_text(),
           "Scan each model on the whole of the same corpus, with no limit on tokens");
  }
}

CorpusRecord corpus_of(const IndexInfo& info) {
  std::vector<std::string> fingerprints(info.corpora.size());
  std::ranges::transform(info.corpora, fingerprints.begin(), &Coverage::fingerprint);
  return {fmt::format("{} ({}, read in windows of {})", corpus_names(info), info.summary(),
                      info.window),
          std::ranges::any_of(info.corpora, is_cut), join(fingerprints, " ")};
}

}  // namespace residua::study
