#include "engine/units/scan/windows.h"

#include <utility>

#include "engine/core/digest.h"
#include "engine/core/files.h"
#include "engine/core/strings.h"

namespace residua {

// SplitMix64's finaliser.
std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  std::uint64_t x = hash + (value + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

Index Window::id() const {
  std::uint64_t hash = 0;
  for (const TokenId token : ids) hash = mixed(hash, token);
  return static_cast<Index>(hash >> 1);
}

CorpusOutline cut_windows(const Vocabulary& vocabulary, const WindowRequest& request,
                          const std::function<void(CutWindow&&)>& use, const Task& task) {
  CorpusOutline outline;
  CutWindow open;
  fs::path file;
  bool has_rows = false;
  Index row = 0;
  Index in_row = 0;  // documents, where the start token separates several
  Index documents = 0;
  std::string source;
  Index offset = 0;
  bool cut = false;
  // The reader would take an error of the caller's for a bad file, and go on.
  std::exception_ptr failure;
  const auto close = [&] {
    if (open.places.empty() || failure) return;
    open.ordinal = outline.windows++;
    outline.fingerprint = mixed(outline.fingerprint, open.id());
    try {
      use(std::exchange(open, {}));
    } catch (...) {
      failure = std::current_exception();
    }
  };
  const auto add_run = [&](const TokenRun& run, std::uint64_t piece) {
    for (std::size_t i = 0; i < run.ids.size() && !failure; ++i) {
      cut = outline.tokens == request.corpus.max_tokens;
      if (cut) break;
      if (offset == 0) {
        ++documents;
        ++in_row;
      }
      if (open.ids.empty()) {
        open = {{{}, source + (in_row > 1 ? ", document " + grouped(in_row) : ""), offset}};
        if (request.start_token) open.ids.push_back(*request.start_token);
      }
      ++offset;
      ++outline.tokens;
      open.ids.push_back(run.ids[i]);
      open.places.push_back(mixed(piece, run.ranges[i].end));
      if (std::ssize(open.ids) == request.length) close();
    }
  };
  const auto add = [&](std::string_view text, bool starts) {
    if (starts) {
      close();
      source = file.filename().string() + (has_rows ? ", row " + grouped(++row) : "");
      offset = in_row = 0;
    }
    const Prompt tokens = vocabulary.encode({.text = std::string(text), .start_token = false});
    const std::uint64_t piece = std::stoull(sha256(text).substr(0, 16), nullptr, 16);
    for (const TokenRun& run : runs_between_separators(vocabulary, tokens, text)) {
      if (run.follows_separator) {
        close();
        offset = 0;
      }
      add_run(run, piece);
    }
    return !cut && !failure;
  };
  outline.report = read_corpus(request.corpus, add, task, [&](const fs::path& path, bool rows) {
    file = path;
    has_rows = rows;
    row = 0;
  });
  close();
  if (failure) std::rethrow_exception(failure);
  if (outline.tokens == 0) throw no_text_in(outline.report);
  outline.report.documents = documents;
  if (cut)
    outline.report.notes.push_back("Only the first " + counted(outline.tokens, "token") +
                                   " of the corpus are read.");
  return outline;
}

std::uint64_t context_key(std::span<const TokenId> ids, Index position, std::uint64_t seed) {
  constexpr Index kContext = 8;
  std::uint64_t key = mixed(seed, 0);
  for (Index i = std::max<Index>(position + 1 - kContext, 0); i <= position; ++i)
    key = mixed(key, ids[i]);
  return key;
}

}  // namespace residua
