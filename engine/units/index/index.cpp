#include "engine/units/index/index.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

#include "engine/units/index/index_format.h"

namespace residua {
namespace {

using namespace index_format;

constexpr Index kFirstWithChecksums = 3;

struct IndexTable {
  const char* name;
  const char* columns;
  const char* counter = nullptr;  // a column that came with the checksums
};

constexpr IndexTable kScan{"scan", "info, ones, done", "windows"};
constexpr IndexTable kTokens{"tokens", "id, bytes"};
constexpr IndexTable kWindows{"windows", "id, source, first_token, ids", "number"};
constexpr IndexTable kUnits{"units", "id, kind, layer, number, max, density, peaks"};
constexpr IndexTable kRecords{"records", "id, counts, strongest, samples"};
constexpr IndexTable kSketches{"sketches", "id, sketch"};

Interval interval_of(int level, std::span<const Index> counts) {
  const float near = levels::level_edge(std::abs(level));
  const float far = levels::level_edge(std::abs(level) + 1);
  Interval interval = level > 0 ? Interval{near, far} : Interval{-far, -near};
  for (int bin = 0; bin < levels::kBins; ++bin) {
    if (levels::bin_edge(bin) >= interval.low && levels::bin_edge(bin + 1) <= interval.high)
      interval.tokens += counts[bin];
  }
  return interval;
}

}  // namespace

// Rows of one table. None is given unless it is as it was written.
class NeuronIndex::Rows : public Statement {
 public:
  Rows(const NeuronIndex& index, const IndexTable& table, const char* condition)
      : Statement(index.database_, query(table, condition, index.has_checksums_).c_str()),
        file_(index.database_),
        checked_column_(static_cast<int>(std::ranges::count(std::string_view(table.columns), ',')) +
                        1) {}

  bool next() {
    if (!step()) return false;
    if (integer(checked_column_) != 1) throw file_.damaged("a row fails its checksum");
    return true;
  }
  /// For the condition "WHERE id = ?". Damage could lead to another row, which is sound in itself.
  bool find(Index id) {
    with(id);
    return next() && integer(0) == id;
  }
  /// Nothing in a file from before there were any.
  std::optional<Index> counter() const {
    return integer(checked_column_ + 1) < 0 ? std::nullopt
                                            : std::optional(integer(checked_column_ + 1));
  }

 private:
  static std::string query(const IndexTable& table, const char* condition, bool has_checksums) {
    const std::string more = table.counter != nullptr ? std::string(", ") + table.counter : "";
    return fmt::format("SELECT {}, {} FROM {} {}", table.columns,
                       has_checksums
                           ? fmt::format("checksum IS checksum({0}{1}){1}", table.columns, more)
                           : "1, -1",
                       table.name, condition);
  }

  const Database& file_;
  int checked_column_;
};

float Snippet::at(Index position) const {
  return position >= first && position - first < std::ssize(activations)
             ? activations[position - first]
             : NAN;
}

NeuronIndex::NeuronIndex(const fs::path& path)
    : database_(path, kIndexFormat), has_checksums_(database_.version() >= kFirstWithChecksums) {
  Rows scan(*this, kScan, "");
  if (!scan.next()) throw database_.damaged("it describes no scan");
  window_count_ = scan.counter();
  info_ = index_info_from(scan.bytes(0), database_.version(), path);
  info_.ones = numbers_in<double>(scan.bytes(1));
  const std::string_view done = scan.bytes(2);
  std::size_t bit = 0;
  for (Coverage& corpus : info_.corpora) {
    for (std::size_t i = 0; i < corpus.done.size(); ++i, ++bit) {
      if (bit / 8 >= done.size()) throw database_.damaged("its list of windows is short");
      corpus.done[i] = (done[bit / 8] >> bit % 8 & 1) != 0;
    }
  }
  for (Rows tokens(*this, kTokens, "ORDER BY id");
       tokens.next() && tokens.integer(0) == std::ssize(token_texts_);)
    token_texts_.emplace_back(tokens.bytes(1));
  if (std::ssize(info_.ones) != kSketchRows ||
      !(info_.ones.back() >= 0 && info_.ones.back() < 1e18) ||
      std::ssize(token_texts_) != info_.d_vocab || info_.spaces.empty() ||
      std::ranges::count(info_.spaces, 0, &IndexedSpace::units) > 0 || info_.corpora.empty())
    throw database_.damaged("its description does not fit it");
}

bool NeuronIndex::is_index(const fs::path& path) { return Database::is_of(path, kIndexFormat); }

std::vector<UnitSummary> NeuronIndex::summaries(const std::string& space) const {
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
    throw database_.damaged("some of its units are missing");
  return all;
}

UnitRecord NeuronIndex::record_in(Rows& query, Index id) const {
  if (!query.find(id)) throw database_.damaged(unit_with({}, id).name() + " is missing");
  return {examples_in(query.bytes(2), database_), examples_in(query.bytes(3), database_),
          counts_in(query.bytes(1), database_)};
}

UnitReport NeuronIndex::report(const Unit& unit) const {
  info_.parse_unit(unit.space, unit.name());
  Rows query(*this, kRecords, "WHERE id = ?");
  const UnitRecord record = record_in(query, id_of({unit.space, unit.layer}, info_) + unit.index);
  UnitReport out{unit, record.strongest.empty() ? NAN : record.strongest[0].value, record.density(),
                 record.counts};
  out.strongest.resize(record.strongest.size());
  std::ranges::transform(record.strongest, out.strongest.begin(),
                         [&](const Example& each) { return snippet_of(each); });
  int level = 0;
  for (const Example& each : std::ranges::reverse_view(record.samples)) {
    if (each.level == 0) {
      // Far below zero, a gated neuron is anything but silent.
      if (!info_.space(unit.space).is_signed ||
          levels::level_of(each.value) < record.lowest_level(-1))
        out.silent.push_back(snippet_of(each));
      continue;
    }
    if (std::exchange(level, each.level) != each.level)
      out.intervals.push_back(interval_of(level, record.counts));
    out.intervals.back().samples.push_back(snippet_of(each));
  }
  return out;
}

GroupRecord NeuronIndex::record(const Group& group) const {
  GroupRecord out{.sketch = sketch(group)};
  Rows query(*this, kRecords, "WHERE id = ?");
  const Index size = info_.space(group.space).size;
  const Index first = id_of(group, info_);
  out.units.reserve(size);
  for (Index unit = 0; unit < size; ++unit) out.units.push_back(record_in(query, first + unit));
  return out;
}

std::vector<float> NeuronIndex::sketch(const Group& group) const {
  Rows query(*this, kSketches, "WHERE id = ?");
  std::vector<float> values =
      numbers_in<float>(query.find(id_of(group, info_)) ? query.bytes(1) : "");
  if (std::ssize(values) != kSketchRows * info_.space(group.space).size)
    throw database_.damaged("a sketch cannot be read");
  return values;
}

Window NeuronIndex::window_in(const Statement& row) const {
  return {ids_in(row.bytes(3), info_.d_vocab, database_), std::string(row.bytes(1)),
          row.integer(2)};
}

std::optional<Window> NeuronIndex::window(Index id) const {
  Rows query(*this, kWindows, "WHERE id = ?");
  return query.find(id) ? std::optional(window_in(query)) : std::nullopt;
}

void NeuronIndex::for_each_window(const std::function<bool(const Window&)>& use) const {
  Index count = 0;
  for (Rows query(*this, kWindows, "ORDER BY id");
       query.next() && query.counter().value_or(count) == count; ++count) {
    if (!use(window_in(query))) return;
  }
  if (window_count_.value_or(count) != count)
    throw database_.damaged("some of its text is missing");
}

Snippet NeuronIndex::snippet_of(const Example& example) const {
  std::optional<Window> text = window(example.window);
  if (!text || example.first + std::ssize(example.activations) > std::ssize(text->ids))
    throw database_.damaged("an example has lost its text");
  return {std::move(*text), example.position, example.first, example.activations};
}

}  // namespace residua
