#include "engine/units/index/index_writer.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include <fmt/format.h>

#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "engine/units/index/index_format.h"

namespace residua {
namespace {

using namespace index_format;

std::string done_bits(const IndexInfo& info) {
  std::string bytes;
  std::size_t bit = 0;
  for (const Coverage& corpus : info.corpora) {
    for (const bool done : corpus.done) {
      if (bit % 8 == 0) bytes += '\0';
      bytes.back() = static_cast<char>(bytes.back() | (done ? 1 : 0) << bit++ % 8);
    }
  }
  return bytes;
}

Statement inserter(const Database& database, const char* table, int columns) {
  std::vector<std::string> places(columns);
  for (int i = 0; i < columns; ++i) places[i] = fmt::format("?{}", i + 1);
  return {database,
          fmt::format("INSERT INTO {0} VALUES ({1}, checksum({1}))", table, join(places, ", "))
              .c_str()};
}

void fill(const Database& database, const IndexContents& contents, const Task& task) {
  const IndexInfo& info = contents.info;
  database.execute("BEGIN");
  Statement add_token = inserter(database, "tokens", 2);
  for (Index id = 0; id < std::ssize(contents.token_texts); ++id)
    add_token.with(id, Blob{contents.token_texts[id]}).step();

  Statement add_unit = inserter(database, "units", 7);
  Statement add_record = inserter(database, "records", 4);
  std::vector<Index> windows;
  const std::vector<Group> groups = info.groups();
  for (Index i = 0; i < std::ssize(groups); ++i) {
    task.report({"Writing the index", i, std::ssize(groups)});
    const Group& group = groups[i];
    const Index first = id_of(group, info);
    const GroupRecord& record = contents.record(group);
    inserter(database, "sketches", 2).with(first, blob_of(record.sketch)).step();
    const Index known = std::ssize(windows);
    for (Index index = 0; index < std::ssize(record.units); ++index) {
      const UnitRecord& unit = record.units[index];
      std::vector<TokenId> peaks(unit.strongest.size());
      std::ranges::transform(unit.strongest, peaks.begin(), &Example::token);
      for (const auto* examples : {&unit.strongest, &unit.samples})
        std::ranges::transform(*examples, std::back_inserter(windows), &Example::window);
      add_unit
          .with(first + index, group.space, group.layer, index,
                double{peaks.empty() ? NAN : unit.strongest[0].value}, double{unit.density()},
                Blob{pack_ids(peaks, info.d_vocab)})
          .step();
      add_record
          .with(first + index, Blob{pack_counts(unit.counts)}, Blob{pack_examples(unit.strongest)},
                Blob{pack_examples(unit.samples)})
          .step();
    }
    std::sort(windows.begin() + known, windows.end());
    std::ranges::inplace_merge(windows, windows.begin() + known);
    windows.erase(std::unique(windows.begin(), windows.end()), windows.end());
  }
  Statement add_window = inserter(database, "windows", 5);
  Index count = 0;
  for (const Index id : windows) {
    const std::optional<Window> window = contents.window(id);
    if (!window)
      throw Error("An index that this one is made from has lost some of its text",
                  "Scan again, with --overwrite");
    add_window
        .with(id, window->source, window->offset, Blob{pack_ids(window->ids, info.d_vocab)},
              count++)
        .step();
  }
  inserter(database, "scan", 4)
      .with(to_text(info), blob_of(info.ones), Blob{done_bits(info)}, count)
      .step();
  database.execute("COMMIT");
}

// Returns whether `more` has any window that `all` lacks.
bool absorb(IndexInfo& all, const NeuronIndex& more) {
  Index fresh = 0;
  Index repeated = 0;
  for (const Coverage& corpus : more.info().corpora) {
    auto same = std::ranges::find(all.corpora, corpus.fingerprint, &Coverage::fingerprint);
    if (same == all.corpora.end()) {
      all.corpora.push_back(corpus);
      fresh += corpus.windows_done();
      continue;
    }
    for (std::size_t i = 0; i < std::min(corpus.done.size(), same->done.size()); ++i) {
      if (!corpus.done[i]) continue;
      ++(same->done[i] ? repeated : fresh);
      same->done[i] = true;
    }
  }
  if (fresh > 0 && repeated > 0)
    throw Error(more.path(),
                "it has some of the same windows as the other indexes, which would count twice",
                "Merge shards of one division of the corpus");
  if (fresh > 0) std::ranges::transform(all.ones, more.info().ones, all.ones.begin(), std::plus());
  return fresh > 0;
}

}  // namespace

void write_index(const fs::path& destination, const IndexContents& contents, const Task& task) {
  Draft draft(destination, Draft::Name::Hidden);
  try {
    fill(Database(draft.path(), kIndexFormat, kIndexSchema), contents, task);
  } catch (const Error& error) {
    throw Error(
        replace_all(error.problem(), printable(draft.path().string()), destination.string()),
        error.remedy());
  }
  draft.commit();
}

IndexInfo merge_indexes(const std::vector<fs::path>& inputs, const fs::path& destination,
                        const Task& task) {
  expect(!inputs.empty(), "there is an index to merge");
  std::deque<NeuronIndex> opened;
  std::vector<const NeuronIndex*> sources(inputs.size());
  std::ranges::transform(inputs, sources.begin(),
                         [&](const fs::path& path) { return &opened.emplace_back(path); });
  // The largest first, so that one which an earlier merge took in is seen to add nothing.
  std::ranges::stable_sort(sources, std::greater(),
                           [](const NeuronIndex* index) { return index->info().tokens(); });
  const NeuronIndex& first = *sources[0];
  IndexInfo info = first.info();
  std::vector<const NeuronIndex*> used{&first};
  for (const NeuronIndex* index : std::span(sources).subspan(1)) {
    std::string why = index->info().difference_from(info);
    if (why.empty() && index->token_texts() != first.token_texts()) why = "has another tokenizer";
    if (!why.empty())
      throw Error(index->path(), "unlike " + first.path().string() + ", it " + why,
                  "Merge scans of one model with the same settings");
    if (absorb(info, *index)) used.push_back(index);
  }

  GroupRecord merged;
  const auto record = [&](const Group& group) -> const GroupRecord& {
    merged = first.record(group);
    for (const NeuronIndex* index : std::span(used).subspan(1)) {
      const GroupRecord more = index->record(group);
      for (std::size_t unit = 0; unit < more.units.size(); ++unit)
        merged.units[unit].merge(more.units[unit]);
      std::ranges::transform(merged.sketch, more.sketch, merged.sketch.begin(), std::plus());
    }
    return merged;
  };
  const auto window = [&](Index id) {
    std::optional<Window> found;
    for (auto index = used.begin(); index != used.end() && !found; ++index)
      found = (*index)->window(id);
    return found;
  };
  write_index(destination, {info, first.token_texts(), record, window}, task);
  return info;
}

}  // namespace residua
