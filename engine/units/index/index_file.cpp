#include "engine/units/index/index_file.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/units/index/index_format.h"
#include "engine/units/index/stored_examples.h"

namespace residua {
namespace {

using namespace index_format;

constexpr Index kFirstWithChecksums = 3;
constexpr Index kFirstCompact = 4;

struct IndexTable {
  const char* name;
  const char* columns;
  const char* from_format_3 = "";
  const char* from_format_4 = "";
};

constexpr IndexTable kScan{"scan", "info, ones, done", ", windows", ", extends"};
constexpr IndexTable kTokens{"tokens", "id, bytes"};
constexpr IndexTable kWindows{"windows", "id, source, first_token, ids", ", number", ", reference"};
constexpr IndexTable kUnits{"units", "id, kind, layer, number, max, density, peaks"};
constexpr IndexTable kRecords{"records", "id, counts, strongest, samples", "", ", activations"};
constexpr IndexTable kSketches{"sketches", "id, sketch"};

Error damage_in(const Database& file, const std::string& why) {
  const Error error = file.damaged(why);
  return file.path().extension() == ".update" ? Error(error.problem(), kWithoutUpdate) : error;
}

}  // namespace

// Rows of one table. The last column says whether a row passes its checksum.
class IndexFile::Rows : public Statement {
 public:
  Rows(const IndexFile& file, const IndexTable& table, const char* condition)
      : Rows(file, table.name, columns_of(table, file.format_), condition) {}

  bool next() {
    if (!step()) return false;
    if (integer(checked_column_) != 1) throw damage_in(file_, "a row fails its checksum");
    return true;
  }
  /// For a condition such as "WHERE id = ?". Damage could lead to another row, which is sound in
  /// itself.
  bool find(Index value, int column = 0) {
    with(value);
    return next() && integer(column) == value;
  }
  void require(Index id) {
    if (!find(id)) throw damage_in(file_, unit_with({}, id).name() + " is missing");
  }

 private:
  Rows(const IndexFile& file, const char* table, const std::string& columns, const char* condition)
      : Statement(file.database_, fmt::format("SELECT {}, {} FROM {} {}", columns,
                                              file.format_ >= kFirstWithChecksums
                                                  ? "checksum IS checksum(" + columns + ")"
                                                  : "1",
                                              table, condition)
                                      .c_str()),
        file_(file.database_),
        checked_column_(static_cast<int>(std::ranges::count(columns, ',')) + 1) {}

  static std::string columns_of(const IndexTable& table, Index format) {
    return fmt::format("{}{}{}", table.columns,
                       format >= kFirstWithChecksums ? table.from_format_3 : "",
                       format >= kFirstCompact ? table.from_format_4 : "");
  }

  const Database& file_;
  int checked_column_;
};

IndexFile::IndexFile(const fs::path& path, const DatabaseFormat& format)
    : database_(path, format),
      format_(format.application_id == kUpdateFormat.application_id ? kFirstCompact
                                                                    : database_.version()) {
  Rows scan(*this, kScan, "");
  if (!scan.next()) throw damage_in(database_, "it describes no scan");
  if (format_ >= kFirstWithChecksums) window_count_ = scan.integer(3);
  if (format_ >= kFirstCompact) {
    identity_ = identity_of(scan.bytes(0), scan.bytes(1), scan.bytes(2));
    extends_ = scan.bytes(4);
  }
  info_ = index_info_from(scan.bytes(0), format_, path);
  info_.ones = numbers_in<double>(scan.bytes(1));
  const std::string_view done = scan.bytes(2);
  std::size_t bit = 0;
  for (Coverage& corpus : info_.corpora) {
    for (std::size_t i = 0; i < corpus.done.size(); ++i, ++bit) {
      if (bit / 8 >= done.size()) throw damage_in(database_, "its list of windows is short");
      corpus.done[i] = (done[bit / 8] >> bit % 8 & 1) != 0;
    }
  }
  if (std::ssize(info_.ones) != kSketchRows ||
      !(info_.ones.back() >= 0 && info_.ones.back() < 1e18) || info_.spaces.empty() ||
      std::ranges::count(info_.spaces, 0, &IndexedSpace::units) > 0 || info_.corpora.empty())
    throw damage_in(database_, "its description does not fit it");
}

std::vector<std::string> IndexFile::token_texts() const {
  std::vector<std::string> texts;
  for (Rows tokens(*this, kTokens, "ORDER BY id");
       tokens.next() && tokens.integer(0) == std::ssize(texts);)
    texts.emplace_back(tokens.bytes(1));
  if (std::ssize(texts) != info_.d_vocab)
    throw damage_in(database_, "its description does not fit it");
  return texts;
}

std::vector<UnitSummary> IndexFile::summaries(const std::string& space) const {
  std::vector<UnitSummary> all;
  Rows query(*this, kUnits, "WHERE id >> 48 = ? ORDER BY id");
  for (query.with(id_of({info_.space(space).key}, info_) >> 48); query.next();) {
    const Unit unit = unit_with(space, query.integer(0));
    if (!all.empty() &&
        std::pair(unit.layer, unit.index) <= std::pair(all.back().id.layer, all.back().id.index))
      break;
    all.push_back({unit, static_cast<float>(query.real(4)), static_cast<float>(query.real(5)),
                   ids_in(query.bytes(6), info_.d_vocab, database_)});
  }
  if (std::ssize(all) != info_.space(space).units())
    throw damage_in(database_, "some of its units are missing");
  return all;
}

std::vector<float> IndexFile::sketch(const Group& group) const {
  Rows query(*this, kSketches, "WHERE id = ?");
  const std::string_view bytes = query.find(id_of(group, info_)) ? query.bytes(1) : "";
  const Index units = info_.space(group.space).size;
  if (format_ >= kFirstCompact) return sketch_in(bytes, units, database_);
  if (std::ssize(bytes) != kSketchRows * units * 4)
    throw damage_in(database_, "a sketch cannot be read");
  return numbers_in<float>(bytes);
}

std::vector<Index> IndexFile::counts(const Group& group, Index first, Index count) const {
  Rows query(*this, kRecords, "WHERE id = ?");
  std::vector<Index> all;
  for (Index unit = first; unit < first + count; ++unit) {
    query.require(id_of(group, info_) + unit);
    const std::vector<Index> own =
        (format_ >= kFirstCompact ? counts_in : old_counts_in)(query.bytes(1), database_);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

void IndexFile::read_examples(const Group& group, Index first, Index count,
                              const std::function<void(Index, UnitExamples&&)>& use) const {
  const bool is_compact = format_ >= kFirstCompact;
  Rows query(*this, kRecords, "WHERE id = ?");
  Rows windows(*this, kWindows, is_compact ? "WHERE reference = ?" : "");
  Texts texts;
  const Index first_salt = first_salt_of(group, info_.space(group.space).size);
  for (Index unit = first; unit < first + count; ++unit) {
    query.require(id_of(group, info_) + unit);
    const auto column = [&](int number) { return std::string(query.bytes(number)); };
    UnitExamples all = is_compact ? examples_in({column(2), column(3), column(4)}, database_)
                                  : UnitExamples{old_examples_in(query.bytes(2), database_),
                                                 old_examples_in(query.bytes(3), database_)};
    for (auto* some : {&all.strongest, &all.samples}) {
      for (Example& each : *some) {
        if (Index{each.position} + each.after >= info_.window)
          throw damage_in(database_, "an example lies outside its window");
        if (is_compact) complete(each, levels::salt_of(first_salt + unit), windows, texts);
      }
    }
    use(unit, std::move(all));
  }
}

// Gives it what follows from its window.
void IndexFile::complete(Example& example, std::int32_t salt, Rows& windows, Texts& texts) const {
  const auto [entry, is_new] = texts.try_emplace(example.window);
  Text& text = entry->second;
  if (is_new && windows.find(example.window, 5))
    text = {windows.integer(0), ids_in(windows.bytes(3), info_.d_vocab, database_)};
  if (example.position >= std::ssize(text.ids))
    throw damage_in(database_, "an example has lost its text");
  example.window = text.id;
  example.token = text.ids[example.position];
  example.key =
      salted(context_key(text.ids, example.position, info_.provenance.seed.value_or(0)), salt);
  example.is_saved = extends_.empty();
}

Window IndexFile::window_in(const Statement& row) const {
  return {ids_in(row.bytes(3), info_.d_vocab, database_), std::string(row.bytes(1)),
          row.integer(2)};
}

std::optional<Window> IndexFile::window(Index id) const {
  Rows query(*this, kWindows, "WHERE id = ?");
  return query.find(id) ? std::optional(window_in(query)) : std::nullopt;
}

void IndexFile::for_each_window(const std::function<bool(const Window&)>& use) const {
  Index count = 0;
  for (Rows query(*this, kWindows, "ORDER BY id");
       query.next() && (!window_count_ || query.integer(4) == count); ++count) {
    if (!use(window_in(query))) return;
  }
  if (window_count_.value_or(count) != count)
    throw damage_in(database_, "some of its text is missing");
}

}  // namespace residua
