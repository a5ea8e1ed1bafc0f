#include "engine/units/index/index.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/units/index/index_format.h"

namespace residua {
namespace {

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

// One that belongs to an earlier index is ignored, as is one that a running scan has just removed.
std::unique_ptr<const IndexFile> update_of(const IndexFile& index) {
  const fs::path path = index_format::update_path_of(index.database().path());
  try {
    if (index.identity().empty() || !Database::is_of(path, index_format::kUpdateFormat))
      return nullptr;
    auto update = std::make_unique<const IndexFile>(path, index_format::kUpdateFormat);
    if (update->extends() != index.identity()) return nullptr;
    if (!update->info().difference_from(index.info()).empty())
      throw update->database().damaged("it does not fit its index");
    return update;
  } catch (const Error& error) {
    if (!is_file(path)) return nullptr;
    throw Error(error.problem(), index_format::kWithoutUpdate);
  }
}

fs::path unless_an_update(const fs::path& path) {
  if (!Database::is_of(path, index_format::kUpdateFormat)) return path;
  throw Error(path, "this is an update to a neuron index, and is read with that index",
              "Name the index, whose name has no .update at its end");
}

}  // namespace

float Snippet::at(Index position) const {
  return position >= first && position - first < std::ssize(activations)
             ? activations[position - first]
             : NAN;
}

NeuronIndex::NeuronIndex(const fs::path& path)
    : file_(unless_an_update(path), index_format::kIndexFormat),
      update_(update_of(file_)),
      token_texts_(file_.token_texts()) {}

bool NeuronIndex::is_index(const fs::path& path) {
  return Database::is_of(path, index_format::kIndexFormat);
}

IndexInfo NeuronIndex::info_of(const fs::path& path) {
  const IndexFile file(path, index_format::kIndexFormat);
  const auto update = update_of(file);
  return update ? update->info() : file.info();
}

// Without an update they are as they were stored, which in an old format is unrounded.
UnitExamples NeuronIndex::examples_of(const Unit& unit) const {
  const Group group{unit.space, unit.layer};
  UnitExamples stored;
  file_.read_examples(group, unit.index, 1,
                      [&](Index, UnitExamples&& own) { stored = std::move(own); });
  if (!update_) return stored;
  UnitRecord record(info().window);
  record.offer(stored);
  update_->read_examples(group, unit.index, 1,
                         [&](Index, const UnitExamples& own) { record.offer(own); });
  return record.examples();
}

UnitReport NeuronIndex::report(const Unit& unit) const {
  info().parse_unit(unit.space, unit.name());
  const UnitExamples examples = examples_of(unit);
  const std::vector<Index> counts = latest().counts({unit.space, unit.layer}, unit.index, 1);
  UnitReport out{unit,
                 examples.strongest.empty() ? silent_max(unit.space) : examples.strongest[0].value,
                 density_of(counts), counts};
  out.strongest.resize(examples.strongest.size());
  std::ranges::transform(examples.strongest, out.strongest.begin(),
                         [&](const FullExample& each) { return snippet_of(each); });
  int level = 0;
  for (const FullExample& each : std::ranges::reverse_view(examples.samples)) {
    if (each.level == 0) {
      // Far below zero, a gated neuron is anything but silent.
      if (!info().space(unit.space).is_signed ||
          levels::level_of(each.value) < lowest_level_beside(-examples.samples.front().level))
        out.silent.push_back(snippet_of(each));
      continue;
    }
    if (std::exchange(level, each.level) != each.level)
      out.intervals.push_back(interval_of(level, counts));
    out.intervals.back().samples.push_back(snippet_of(each));
  }
  return out;
}

GroupSums NeuronIndex::sums(const Group& group) const {
  return {latest().counts(group, 0, info().space(group.space).size), sketch(group)};
}

void NeuronIndex::offer_examples(const Group& group, std::span<UnitRecord> records) const {
  for (const IndexFile* file : {&file_, update_.get()}) {
    if (file == nullptr) continue;
    file->read_examples(group, 0, std::ssize(records),
                        [&](Index unit, const UnitExamples& own) { records[unit].offer(own); });
  }
}

GroupRecord NeuronIndex::record(const Group& group) const {
  GroupRecord out{.sums = sums(group)};
  out.units.resize(info().space(group.space).size, UnitRecord(info().window));
  offer_examples(group, out.units);
  return out;
}

std::optional<Window> NeuronIndex::window(Index id) const {
  std::optional<Window> found = file_.window(id);
  return found || !update_ ? found : update_->window(id);
}

Snippet NeuronIndex::snippet_of(const FullExample& example) const {
  std::optional<Window> text = window(example.window);
  if (!text || example.first() + example.count() > std::ssize(text->ids))
    throw file_.database().damaged("an example has lost its text");
  return {std::move(*text), example.position, example.first(), example.activations};
}

}  // namespace residua
