#include "engine/units/index/index_writer.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include <fmt/format.h>

#include "engine/compute/parallel.h"
#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/units/index/index_format.h"
#include "engine/units/index/stored_examples.h"

namespace residua {
namespace {

using namespace index_format;

constexpr Index kUnitsForLargePages = 2048;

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

// Fills the tables of an index or, if it `extends` one, of an update.
class TableWriter {
 public:
  TableWriter(const Database& database, const IndexContents& contents, std::string extends)
      : database_(database),
        contents_(contents),
        info_(contents.info),
        extends_(std::move(extends)) {}

  void run(const Task& task) {
    // A unit's record is about as large as one of the usual pages, and would waste much of it.
    if (info_.units() >= kUnitsForLargePages) database_.execute("PRAGMA page_size = 65536; VACUUM");
    database_.execute("BEGIN");
    Statement add_token = inserter(database_, "tokens", 2);
    for (Index id = 0; !is_update() && id < std::ssize(contents_.token_texts); ++id)
      add_token.with(id, Blob{contents_.token_texts[id]}).step();
    const std::vector<Group> groups = info_.groups();
    for (Index i = 0; i < std::ssize(groups); ++i) {
      task.report({"Writing the index", i, std::ssize(groups)});
      add_group(groups[i], contents_.group(groups[i]));
    }
    add_windows();
    inserter(database_, "scan", 5)
        .with(to_text(info_), blob_of(info_.ones), Blob{done_bits(info_)}, std::ssize(references_),
              extends_)
        .step();
    database_.execute("COMMIT");
  }

 private:
  struct PackedUnit {
    PackedExamples examples;
    std::string counts;
  };

  bool is_update() const { return !extends_.empty(); }

  // While one thread adds some units to the file, the others pack the next.
  void add_group(const Group& group, const GroupContents& own) {
    constexpr Index kAtOnce = 512;
    constexpr Index kAJob = 16;
    note_windows(own.units);
    const Index size = std::ssize(own.units);
    std::vector<PackedUnit> packed;
    for (Index first = 0; first < size + kAtOnce; first += kAtOnce) {
      std::vector<PackedUnit> next(std::clamp<Index>(size - first, 0, kAtOnce));
      parallel_for(1 + ceil_div(std::ssize(next), kAJob), contents_.threads, [&](Index job) {
        if (job == 0 && first == 0) return add_sketch(group, own.sums.sketch);
        if (job == 0) return add_units(group, own, first - kAtOnce, packed);
        for (Index i = (job - 1) * kAJob; i < std::min(job * kAJob, std::ssize(next)); ++i) {
          next[i] = {pack_examples(own.units[first + i], is_update(),
                                   [&](Index id) { return references_.at(id); }),
                     pack_counts(own.sums.counts_of(first + i))};
        }
      });
      packed = std::move(next);
    }
  }

  void note_windows(std::span<const UnitRecord> units) {
    for (const UnitRecord& unit : units) {
      for (const auto* examples : {&unit.strongest(), &unit.samples()}) {
        for (const Example& each : *examples) {
          if (!is_update() || !each.is_saved)
            references_.try_emplace(each.window, references_.size());
        }
      }
    }
  }

  void add_sketch(const Group& group, std::span<const float> sketch) const {
    inserter(database_, "sketches", 2).with(id_of(group, info_), Blob{pack_sketch(sketch)}).step();
  }

  void add_units(const Group& group, const GroupContents& own, Index first,
                 std::span<const PackedUnit> packed) const {
    Statement add_unit = inserter(database_, "units", 7);
    Statement add_record = inserter(database_, "records", 5);
    for (Index index = first; index < first + std::ssize(packed); ++index) {
      const std::vector<Example>& strongest = own.units[index].strongest();
      std::vector<TokenId> peaks(strongest.size());
      std::ranges::transform(strongest, peaks.begin(), &Example::token);
      const Index id = id_of(group, info_) + index;
      add_unit
          .with(id, group.space, group.layer, index,
                double{peaks.empty() ? silent_max(group.space) : strongest[0].value},
                double{density_of(own.sums.counts_of(index))}, Blob{pack_ids(peaks, info_.d_vocab)})
          .step();
      const auto& [examples, counts] = packed[index - first];
      add_record
          .with(id, Blob{counts}, Blob{examples.strongest}, Blob{examples.samples},
                Blob{examples.activations})
          .step();
    }
  }

  void add_windows() const {
    std::vector<std::pair<Index, Index>> windows(references_.begin(), references_.end());
    std::ranges::sort(windows);
    Statement add_window = inserter(database_, "windows", 6);
    Index number = 0;
    for (const auto& [id, reference] : windows) {
      const std::optional<Window> window = contents_.window(id);
      if (!window)
        throw Error("An index that this one is made from has lost some of its text",
                    "Scan again, with --overwrite");
      add_window
          .with(id, window->source, window->offset, Blob{pack_ids(window->ids, info_.d_vocab)},
                number++, reference)
          .step();
    }
  }

  const Database& database_;
  const IndexContents& contents_;
  const IndexInfo& info_;
  std::string extends_;
  std::unordered_map<Index, Index> references_;  // by a window's id
};

void write_file(const fs::path& destination, const IndexContents& contents,
                const std::string& extends, const Task& task) {
  Draft draft(destination, Draft::Name::Hidden);
  try {
    const Database database(draft.path(), extends.empty() ? kIndexFormat : kUpdateFormat,
                            kIndexSchema);
    TableWriter(database, contents, extends).run(task);
  } catch (const Error& error) {
    throw Error(
        replace_all(error.problem(), printable(draft.path().string()), destination.string()),
        error.remedy());
  }
  draft.commit();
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
  write_file(destination, contents, "", task);
  std::error_code ignored;
  if (const fs::path update = update_path_of(destination); Database::is_of(update, kUpdateFormat))
    fs::remove(update, ignored);
}

void write_update(const NeuronIndex& index, const IndexContents& contents) {
  expect(!index.identity().empty(), "the index's format can have an update");
  write_file(update_path_of(index.path()), contents, index.identity(), {});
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
  const auto contents_of = [&](const Group& group) {
    merged = first.record(group);
    for (const NeuronIndex* index : std::span(used).subspan(1)) {
      index->offer_examples(group, merged.units);
      merged.sums.add(index->sums(group));
    }
    return GroupContents{merged.units, std::move(merged.sums)};
  };
  const auto window = [&](Index id) {
    std::optional<Window> found;
    for (auto index = used.begin(); index != used.end() && !found; ++index)
      found = (*index)->window(id);
    return found;
  };
  write_index(destination, {info, first.token_texts(), contents_of, window, available_cores()},
              task);
  return info;
}

}  // namespace residua
