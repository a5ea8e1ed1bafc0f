#include "engine/units/index/index.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/units/index/index_format.h"

namespace residua {
namespace {

using namespace index_format;

constexpr const char* kRecordQuery = "SELECT counts, strongest, samples FROM records WHERE id = ?";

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

float Snippet::at(Index position) const {
  return position >= first && position - first < std::ssize(activations)
             ? activations[position - first]
             : NAN;
}

NeuronIndex::NeuronIndex(const fs::path& path) : database_(path, kIndexFormat) {
  Statement scan(database_, "SELECT info, ones, done FROM scan");
  if (!scan.step()) throw database_.damaged("it describes no scan");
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
  for (Statement tokens(database_, "SELECT bytes FROM tokens ORDER BY id"); tokens.step();)
    token_texts_.emplace_back(tokens.bytes(0));
  if (std::ssize(info_.ones) != kSketchRows ||
      !(info_.ones.back() >= 0 && info_.ones.back() < 1e18) ||
      std::ssize(token_texts_) != info_.d_vocab || info_.spaces.empty() ||
      std::ranges::count(info_.spaces, 0, &IndexedSpace::units) > 0 || info_.corpora.empty())
    throw database_.damaged("its description does not fit it");
}

bool NeuronIndex::is_index(const fs::path& path) { return Database::is_of(path, kIndexFormat); }

std::vector<UnitSummary> NeuronIndex::summaries(const std::string& space) const {
  std::vector<UnitSummary> all;
  Statement query(database_,
                  "SELECT id, max, density, peaks FROM units WHERE id >> 48 = ? ORDER BY id");
  for (query.with(id_of({info_.space(space).key}, info_) >> 48); query.step();) {
    all.push_back({unit_with(space, query.integer(0)), static_cast<float>(query.real(1)),
                   static_cast<float>(query.real(2)),
                   ids_in(query.bytes(3), info_.d_vocab, database_)});
  }
  return all;
}

UnitRecord NeuronIndex::record_in(Statement& query, Index id) const {
  if (!query.with(id).step()) throw database_.damaged(unit_with({}, id).name() + " is missing");
  return {examples_in(query.bytes(1), database_), examples_in(query.bytes(2), database_),
          counts_in(query.bytes(0), database_)};
}

UnitReport NeuronIndex::report(const Unit& unit) const {
  info_.parse_unit(unit.space, unit.name());
  Statement query(database_, kRecordQuery);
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
  Statement query(database_, kRecordQuery);
  const Index size = info_.space(group.space).size;
  const Index first = id_of(group, info_);
  out.units.reserve(size);
  for (Index unit = 0; unit < size; ++unit) out.units.push_back(record_in(query, first + unit));
  return out;
}

std::vector<float> NeuronIndex::sketch(const Group& group) const {
  Statement query(database_, "SELECT sketch FROM sketches WHERE id = ?");
  std::vector<float> values =
      numbers_in<float>(query.with(id_of(group, info_)).step() ? query.bytes(0) : "");
  if (std::ssize(values) != kSketchRows * info_.space(group.space).size)
    throw database_.damaged("a sketch cannot be read");
  return values;
}

Window NeuronIndex::window_in(const Statement& row) const {
  return {ids_in(row.bytes(0), info_.d_vocab, database_), std::string(row.bytes(1)),
          row.integer(2)};
}

std::optional<Window> NeuronIndex::window(Index id) const {
  Statement query(database_, "SELECT ids, source, first_token FROM windows WHERE id = ?");
  return query.with(id).step() ? std::optional(window_in(query)) : std::nullopt;
}

void NeuronIndex::for_each_window(const std::function<bool(const Window&)>& use) const {
  Statement query(database_, "SELECT ids, source, first_token FROM windows ORDER BY id");
  while (query.step() && use(window_in(query))) {
  }
}

Snippet NeuronIndex::snippet_of(const Example& example) const {
  std::optional<Window> text = window(example.window);
  if (!text || example.first + std::ssize(example.activations) > std::ssize(text->ids))
    throw database_.damaged("an example has lost its text");
  return {std::move(*text), example.position, example.first, example.activations};
}

}  // namespace residua
