#include "engine/corpus/corpus.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/corpus/rows.h"

namespace residua {
namespace {

constexpr std::size_t kMaxNotes = 40;
constexpr std::size_t kPieceBytes = 1 << 20;

using Use = std::function<bool(std::string_view, bool)>;
using OnFile = std::function<void(const fs::path&)>;

class Reader {
 public:
  Reader(const CorpusRequest& request, const Use& use, const Task& task, const OnFile& on_file)
      : request_(request), use_(use), task_(task), on_file_(on_file) {}

  CorpusReport run() {
    for (const std::string& path : request_.paths)
      is_folder(path) ? read_folder(path) : read_file(path);
    return report_;
  }

 private:
  void note(const std::string& text) {
    if (report_.notes.size() < kMaxNotes) report_.notes.push_back(printable(text));
  }

  void skip(const std::string& why) {
    ++report_.skipped_files;
    note("Skipped " + why);
  }

  void read_folder(const fs::path& folder) {
    std::error_code failure;
    std::vector<fs::path> entries(fs::directory_iterator(folder, failure), {});
    if (failure) skip(folder.string() + ": " + failure.message() + ".");
    std::ranges::sort(entries);
    for (const fs::path& path : entries) {
      if (stopped_) return;
      if (path.filename().string().starts_with('.')) {
        skip(path.string() + ": it is hidden.");
      } else if (is_folder(path) && !fs::is_symlink(path)) {
        read_folder(path);
      } else if (!is_file(path)) {
        skip(path.string() + ": it is a link to a folder, or not a file.");
      } else {
        read_found_file(path);
      }
    }
  }

  void read_found_file(const fs::path& path) {
    const Index before = report_.documents;
    try {
      read_file(path);
    } catch (const Error& error) {
      skip((report_.documents > before ? "the rest of " : "") + std::string(error.what()));
    }
  }

  void read_file(const fs::path& path) {
    if (stopped_) return;
    LineReader lines(path, request_.buffer_bytes);
    if (on_file_) on_file_(path);
    std::error_code ignored;
    const Progress whole{"Reading " + path.filename().string(), 0,
                         std::max(static_cast<Index>(fs::file_size(path, ignored)), Index{0})};
    const auto give = [&](std::string_view text, bool starts) {
      task_.report({whole.stage, lines.bytes_read(), whole.total});
      report_.documents += starts ? 1 : 0;
      stopped_ = !use_(text, starts);
      return !stopped_;
    };
    Index bad = 0;
    Index blank = 0;
    const RowSink sink{
        request_.column,
        [&](const std::string& text) {
          return trimmed(text).empty() ? ++blank > 0 : give(text, true);
        },
        [&](Index line, const std::string& why) {
          task_.check();
          ++report_.bad_rows;
          if (++bad <= 3)
            note(fmt::format("{}, line {}: left out, since {}.", path.string(), line, why));
        },
        [&](const std::string& text) { note(path.string() + ": " + text + "."); }};
    const RowFormat format = row_format_of(path);
    if (format == RowFormat::JsonLines) {
      read_json_lines(lines, path, sink);
    } else if (format == RowFormat::Table) {
      read_table(lines, path, sink);
    } else {
      read_text(lines, give);
    }
    ++report_.files;
    if (blank > 0) sink.note("no text in " + counted(blank, "row"));
    if (lines.legacy_lines() > 0)
      sink.note("read " + counted(lines.legacy_lines(), "line") + " as Windows-1252, not UTF-8");
  }

  // A lone line end between two visible characters is a token of its own in every supported
  // byte-level tokenizer, so a cut after it changes nothing.
  static void read_text(LineReader& lines, const Use& give) {
    const auto visible = [](char c) { return c > ' '; };
    std::string piece;
    bool starts = true;
    while (const auto line = lines.next()) {
      const bool may_cut =
          piece.size() >= kPieceBytes && visible(piece[piece.size() - 2]) && visible(line->front());
      if (may_cut || piece.size() >= 16 * kPieceBytes) {
        if (!give(piece, std::exchange(starts, false))) return;
        piece.clear();
      }
      piece += *line;
    }
    if (!trimmed(piece).empty()) give(piece, starts);
  }

  const CorpusRequest& request_;
  const Use& use_;
  const Task& task_;
  const OnFile& on_file_;
  CorpusReport report_;
  bool stopped_ = false;
};

}  // namespace

CorpusReport read_corpus(const CorpusRequest& request, const Use& use, const Task& task,
                         const OnFile& on_file) {
  return Reader(request, use, task, on_file).run();
}

Error no_text_in(const CorpusReport& report) {
  return {"The corpus has no text", report.notes.empty()
                                        ? "Give files of text, JSON Lines, CSV or TSV"
                                        : report.notes.front()};
}

std::span<const TokenId> TokenCorpus::document(Index index) const {
  const Index begin = index == 0 ? 0 : ends[index - 1];
  return std::span(ids).subspan(begin, ends[index] - begin);
}

std::string TokenCorpus::summary() const {
  return counted(std::ssize(ids), "token") + " in " + counted(report.documents, "document") +
         (report.bad_rows > 0 ? "; " + counted(report.bad_rows, "bad row") : "") +
         (report.skipped_files > 0 ? "; " + counted(report.skipped_files, "file") + " skipped"
                                   : "");
}

TokenCorpus tokenize_corpus(const Vocabulary& vocabulary, const CorpusRequest& request,
                            const Task& task) {
  TokenCorpus corpus{.request = request, .counts = std::vector<Index>(vocabulary.size)};
  bool cut = false;
  const auto add = [&](std::string_view text, bool starts) {
    if (starts) corpus.ends.emplace_back();
    for (const TokenId id :
         vocabulary.encode({.text = std::string(text), .start_token = false}).ids) {
      cut = std::ssize(corpus.ids) == request.max_tokens;
      if (cut) break;
      corpus.ids.push_back(id);
      ++corpus.counts[id];
    }
    corpus.ends.back() = std::ssize(corpus.ids);
    return !cut;
  };
  corpus.report = read_corpus(request, add, task);
  if (corpus.ids.empty()) throw no_text_in(corpus.report);
  if (cut)
    corpus.report.notes.push_back("Only the first " + counted(request.max_tokens, "token") +
                                  " of the corpus are read.");
  return corpus;
}

}  // namespace residua
