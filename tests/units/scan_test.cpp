#include <csignal>
#include <fstream>

#include <sys/resource.h>

#include "engine/compute/device.h"
#include "engine/core/atomic_file.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "engine/units/index/index_format.h"
#include "engine/units/index/index_writer.h"
#include "tests/support/brute_force.h"
#include "tests/support/checks.h"
#include "tests/support/scans.h"

using namespace residua;
using namespace residua::test;
using Ids = std::vector<TokenId>;

namespace {

constexpr Index kWindow = 16;

struct Seen {
  float value;
  Ids context;  // the eight tokens that end with it
  std::size_t window;
};

// Every window, cut by hand, and every activation of each.
struct Everything {
  std::vector<Ids> windows;
  std::map<Group, std::vector<std::vector<float>>> values;
  Index first;

  Everything(const Model& model, const std::string& corpus)
      : first(model.vocabulary.start_token ? 1 : 0) {
    for (const QString& line : QString::fromStdString(corpus).split('\n', Qt::SkipEmptyParts)) {
      bool starts = true;
      for (const QString& word : line.section('"', 3, 3).split(' ', Qt::SkipEmptyParts)) {
        if (std::exchange(starts, false) || std::ssize(windows.back()) == kWindow)
          windows.emplace_back(first, model.vocabulary.start_token.value_or(0));
        windows.back().push_back(word.toInt());
      }
    }
    const Architecture& a = model.architecture;
    for (const Ids& ids : windows) {
      const BruteForce run(model, ids);
      for (Index layer = 0; layer < a.n_layers; ++layer) {
        values[{kNeuronSpace, layer}].push_back(
            run.original(a.mlp_norm ? SiteKind::MlpMid : SiteKind::MlpPost, layer).values());
        values[{kAfterLnSpace, layer}].push_back(run.original(SiteKind::MlpPost, layer).values());
      }
    }
  }

  std::vector<Seen> of(const Unit& unit) const {
    std::vector<Seen> all;
    for (std::size_t w = 0; w < windows.size(); ++w) {
      const std::vector<float>& matrix = values.at({unit.space, unit.layer})[w];
      for (Index i = first; i < std::ssize(windows[w]); ++i) {
        all.push_back({matrix[i * std::ssize(matrix) / std::ssize(windows[w]) + unit.index],
                       {windows[w].begin() + std::max<Index>(i - 7, 0), windows[w].begin() + i + 1},
                       w});
      }
    }
    return all;
  }
};

std::vector<float> strongest_of(std::vector<Seen> all) {
  std::ranges::stable_sort(all, std::greater(), &Seen::value);
  std::set<std::size_t> windows;
  std::set<Ids> contexts;
  std::vector<float> top;
  for (const Seen& each : all) {
    if (windows.insert(each.window).second && contexts.insert(each.context).second &&
        top.size() < 20)
      top.push_back(each.value);
  }
  return top;
}

}  // namespace

class ScanTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const std::string text_ = id_corpus(120);
  const ScanRequest request_{.corpus = {{sandbox_.file("ids.jsonl", text_)}}, .window = kWindow};
  std::shared_ptr<const Model> model_ = open_model({fixture("models/gpt2")});

  template <class Change>
  fs::path scan_with(Change change, const Task& task = {}) {
    ScanRequest request = request_;
    change(request);
    return scanned(sandbox_, model_, request, task);
  }

  static void check_snippet(const Everything& all, const Unit& unit, const Snippet& snippet) {
    const auto window = std::ranges::find(all.windows, snippet.ids);
    QVERIFY(window != all.windows.end() && snippet.marked >= all.first);
    const std::vector<float>& matrix =
        all.values.at({unit.space, unit.layer})[window - all.windows.begin()];
    for (Index i = snippet.first; i < snippet.first + std::ssize(snippet.activations); ++i)
      CHECK_NEAR(snippet.at(i), matrix[i * std::ssize(matrix) / std::ssize(*window) + unit.index],
                 1e-4);
  }

  static void check_unit(const Everything& all, const NeuronIndex& index, const Unit& unit) {
    const UnitReport report = index.report(unit);
    const std::vector<Seen> seen = all.of(unit);
    const auto count = [&](float low, float high) {
      return static_cast<float>(std::ranges::count_if(
          seen, [&](const Seen& each) { return each.value >= low && each.value < high; }));
    };
    std::vector<float> strongest;
    for (const Snippet& each : report.strongest) {
      check_snippet(all, unit, each);
      strongest.push_back(each.at(each.marked));
    }
    CHECK_NEAR(strongest, strongest_of(seen), 1e-4);
    CHECK_NEAR(report.density * static_cast<float>(seen.size()), count(1e-30F, INFINITY), 1.01);
    for (int bin = 1; bin + 1 < levels::kBins; ++bin) {
      if (levels::bin_edge(bin) * levels::bin_edge(bin + 1) > 0)
        CHECK_NEAR(static_cast<float>(report.counts[bin]),
                   count(levels::bin_edge(bin), levels::bin_edge(bin + 1)), 1.01);
    }
    float covered = 0;
    for (const Interval& interval : report.intervals) {
      std::set<std::size_t> windows;
      for (const Seen& each : seen) {
        if (each.value >= interval.low && each.value < interval.high) windows.insert(each.window);
      }
      QVERIFY(interval.samples.size() == 4 || windows.size() < 40);
      covered += interval.low > 0 ? count(interval.low, interval.high) : 0;
      for (const Snippet& each : interval.samples) {
        check_snippet(all, unit, each);
        QVERIFY(each.at(each.marked) >= interval.low && each.at(each.marked) <= interval.high);
      }
    }
    QVERIFY(report.max <= 0 || covered >= count(report.max / 10, INFINITY));
    for (const Snippet& each : report.silent) QVERIFY(each.at(each.marked) <= 0);
    QVERIFY(report.silent.size() == 6 || report.density > 0.9 ||
            index.info().space(unit.space).is_signed);
  }

 private slots:
  void the_index_equals_a_brute_force_pass() {
    for (const char* name : {"gpt2", "llama", "lens_solu_old"}) {
      const auto model = open_model({fixture("models/") / name});
      const NeuronIndex index(scanned(sandbox_, model, request_));
      const Everything all(*model, text_);
      QCOMPARE(index.info().tokens(), std::ssize(all.of({})));
      QCOMPARE(index.info().documents(), 120);
      QCOMPARE(index.info().find(kAfterLnSpace) != nullptr, name == std::string("lens_solu_old"));
      for (const Group& group : index.info().groups()) {
        for (Index i = 0; group.space != kHeadSpace && i < model->architecture.d_mlp; i += 5)
          check_unit(all, index, group.unit(i));
      }
      const Snippet top = index.report({kHeadSpace, 1, 1}).strongest[0];
      const Matrix written = BruteForce(*model, top.ids).output({1, 1}).row_range(top.marked, 1);
      const Matrix folded = model->architecture.norm == NormKind::Layer &&
                                    model->architecture.final_norm == NormKind::Layer
                                ? written.centred()
                                : written;
      CHECK_NEAR(top.at(top.marked), std::sqrt((folded * folded.transposed()).values()[0]), 1e-4);
    }
  }

  // The backend's filter must lose nothing that offering every token would keep.
  void samples_are_the_lowest_keys_of_each_level() {
    const auto model = open_model({fixture("models/llama")});
    const NeuronIndex index(scanned(sandbox_, model, request_));
    const Everything all(*model, text_);
    const GroupRecord record = index.record({});
    for (Index unit = 0; unit < 8; ++unit) {
      std::map<int, std::map<std::size_t, std::uint64_t>> lowest;  // by level, then window
      for (const Seen& each : all.of({kNeuronSpace, 0, unit})) {
        std::uint64_t key = mixed(0, 0);
        for (const TokenId id : each.context) key = mixed(key, id);
        key ^= static_cast<std::uint64_t>(levels::salt_of(unit)) << 40;
        for (const int level : {(each.value > 0 ? 1 : -1) * levels::level_of(each.value),
                                each.value <= 0 ? 0 : 999}) {
          std::uint64_t& best = lowest[level].try_emplace(each.window, key).first->second;
          best = std::min(best, key);
        }
      }
      std::map<int, std::vector<std::uint64_t>> kept;
      for (const Example& each : record.units[unit].samples()) kept[each.level].push_back(each.key);
      QVERIFY(kept.size() > 10 && kept.begin()->first < 0);
      for (const auto& [level, keys] : kept) {
        std::set<std::uint64_t> expected;
        for (const auto& entry : lowest[level]) expected.insert(entry.second);
        QCOMPARE(keys,
                 std::vector(expected.begin(),
                             std::next(expected.begin(),
                                       std::min<Index>(std::ssize(expected), level == 0 ? 6 : 4))));
      }
    }
  }

  void batches_threads_and_buffers_change_nothing() {
    const fs::path single = scan_with([](ScanRequest&) {});
    for (const Index size : {1, 7, 4096})
      QCOMPARE(difference(single, scan_with([&](ScanRequest& r) {
                            r.batch_tokens = r.corpus.buffer_bytes = size;
                          })),
               "");
    for (const int threads : {1, 5})
      QCOMPARE(difference(single, scanned(sandbox_,
                                          open_model({fixture("models/gpt2")},
                                                     open_device(Device::Cpu, threads)),
                                          request_)),
               "");
    CHECK_CONTAINS(difference(single, scan_with([](ScanRequest& r) { r.seed = 1; })),
                   "other samples");
  }

  void a_stopped_scan_is_usable_and_resumes() {
    const fs::path path = sandbox_.folder() / "a.index";
    const auto in_steps = [&](ScanRequest& r) { r.index = path, r.batch_tokens = 100; };
    Index before = 0;
    for (int stop = 0; stop < 3; ++stop) {
      std::stop_source source;
      const Task task{source.get_token(), [&](const Progress& at) {
                        if (at.stage.starts_with("Scanning") && at.done > 20) source.request_stop();
                      }};
      QVERIFY_THROWS_EXCEPTION(Cancelled, scan_with(in_steps, task));
      const NeuronIndex partial(path);
      QVERIFY(!partial.info().is_complete() &&
              partial.info().tokens() > std::exchange(before, partial.info().tokens()));
      QVERIFY(!partial.report({}).strongest.empty());
    }
    QCOMPARE(difference(scan_with(in_steps), scan_with([](ScanRequest&) {})), "");
    QCOMPARE(std::distance(fs::directory_iterator(path.parent_path()), {}), 1);
  }

  void a_save_writes_an_update_and_leaves_the_index_alone() {
    const fs::path path = sandbox_.folder() / "a.index";
    const fs::path update = path.string() + ".update";
    const fs::path killed = sandbox_.folder() / "a.index";
    std::set<std::string> indexes;
    std::set<std::string> updates;
    std::stop_source source;
    const Task task{source.get_token(), [&](const Progress& at) {
                      if (!at.stage.starts_with("Scanning") || at.done == 0) return;
                      indexes.insert(bytes_of(path));
                      if (!is_file(update)) return;
                      updates.insert(bytes_of(update));
                      if (at.done < at.total * 3 / 4) return;
                      // What a kill would leave now.
                      fs::copy(path.parent_path(), killed.parent_path());
                      source.request_stop();
                    }};
    const auto saving = [&](ScanRequest& r) {
      r.index = path, r.batch_tokens = 50, r.save_seconds = 0;
    };
    QVERIFY_THROWS_EXCEPTION(Cancelled, scan_with(saving, task));
    QVERIFY(indexes.size() <= 4 && updates.size() > 25);
    QVERIFY(!is_file(update));

    // The two files read as the one that the stop wrote.
    QCOMPARE(difference(killed, path), "");
    const Everything all(*model_, text_);
    const NeuronIndex both(killed);
    for (const UnitSummary& unit : NeuronIndex(path).summaries(kNeuronSpace)) {
      const UnitReport report = both.report(unit.id);
      QCOMPARE(report.max, unit.max);
      QCOMPARE(report.strongest.size(), unit.peaks.size());
      for (const Snippet& each : report.strongest) check_snippet(all, unit.id, each);
    }
    const std::string left = bytes_of(killed.string() + ".update");
    scan_with([&](ScanRequest& r) { r.index = killed; });
    QCOMPARE(difference(killed, scan_with([](ScanRequest&) {})), "");
    QCOMPARE(join(list_folder(killed.parent_path()), " "), "a.index");

    write_atomically(killed.string() + ".update", left);
    QVERIFY(NeuronIndex(killed).info().is_complete());
    write_atomically(killed.string() + ".update", left.substr(0, 200));
    CHECK_REFUSED(NeuronIndex{killed}, "a.index.update: this neuron index update is damaged");
  }

  void an_update_is_found_through_a_link_and_is_no_index_itself() {
    const fs::path index = sandbox_.copy_of("neurons") / "index_format_4.index";
    const fs::path link = sandbox_.folder() / "link.index";
    fs::create_symlink(index, link);
    QCOMPARE(NeuronIndex(link).info().tokens(), NeuronIndex(index).info().tokens());
    const fs::path update = index.string() + ".update";
    CHECK_REFUSED(NeuronIndex{update}, "this is an update");
    Database(update, index_format::kUpdateFormat, "")
        .execute("UPDATE records SET counts = x'0101'");
    CHECK_REFUSED(NeuronIndex(index).report({kHeadSpace, 1}), "Move that file away");
  }

  void another_file_with_an_update_s_name_is_left_alone() {
    const fs::path notes = sandbox_.file("a.index.update", "mine");
    const fs::path path = scan_with([&](ScanRequest& r) {
      r.index = notes.parent_path() / "a.index", r.batch_tokens = 400, r.save_seconds = 0;
    });
    QVERIFY(NeuronIndex(path).info().is_complete() && bytes_of(notes) == "mine");
  }

  void activations_are_rounded_by_no_more_than_is_stated() {
    Random random(0);
    for (int trial = 0; trial < 300; ++trial) {
      const float scale = std::exp2(random.uniform(-30, 20));
      std::vector<float> x(1 + random.below(200));
      for (float& value : x) value = scale * random.uniform(trial % 2 == 0 ? -1 : 0, 1);
      const auto position = static_cast<std::int32_t>(random.below(std::ssize(x)));
      x[position] *= 1000;
      UnitRecord record(std::ssize(x));
      QVERIFY(record.offer_strongest({.value = x[position], .position = position}, x));
      const FullExample kept = record.examples().strongest.at(0);
      QCOMPARE(kept.first(), std::max(position - 127, 0));
      QCOMPARE(kept.activations[kept.before], x[position]);
      const std::vector<float> exact(&x[kept.first()], &x[kept.first()] + kept.count());
      CHECK_NEAR(kept.activations, exact, std::clamp(0x1p-14F, scale / 64000, scale / 2048));
    }
    UnitRecord record(3);
    record.offer_strongest({.value = 2, .position = 2}, std::array{INFINITY, 1.0F, 2.0F});
    const std::vector<float> kept = record.examples().strongest.at(0).activations;
    QVERIFY(std::isnan(kept[0]) && kept[1] == 1);
  }

  void a_corpus_that_changes_under_a_long_scan_is_refused() {
    const std::string text = id_corpus(14'000);
    const fs::path corpus = sandbox_.file("long.jsonl", text);
    const Task task{.on_progress = [&, changed = false](const Progress& at) mutable {
      if (at.stage.starts_with("Scanning") && !std::exchange(changed, true))
        std::ofstream(corpus, std::ios::app) << id_corpus(3);
    }};
    CHECK_REFUSED(
        scanned(sandbox_, model_,
                {.corpus = {{corpus}}, .window = kWindow, .shard = {0, 1000}, .batch_tokens = 1},
                task),
        "changed");
  }

  void a_full_disk_leaves_the_last_save() {
    const fs::path single = scan_with([](ScanRequest&) {});
    const fs::path path = sandbox_.folder() / "a.index";
    const auto saving = [&](ScanRequest& r) {
      r.index = path, r.batch_tokens = 50, r.save_seconds = 0;
    };
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit small{fs::file_size(single) * 3 / 4, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    const QString message = refusal([&] { scan_with(saving); });
    setrlimit(RLIMIT_FSIZE, &limit);
    CHECK_CONTAINS(message, "space");
    QVERIFY(!NeuronIndex(path).report({}).strongest.empty());
    for (const std::string& name : list_folder(path.parent_path()))
      QVERIFY(name == "a.index" || name == "a.index.update");
    QCOMPARE(difference(scan_with([&](ScanRequest& r) { r.index = path; }), single), "");
  }

  void shards_and_corpora_merge_into_the_whole() {
    const fs::path single = scan_with([](ScanRequest&) {});
    const fs::path merged = sandbox_.folder() / "m.index";
    const auto shard = [&](const char* which) {
      return scan_with([&](ScanRequest& r) { r.shard = Share::parse(which); });
    };
    const std::vector thirds{shard("3/3"), shard("1/3"), shard("2/3")};
    QVERIFY(!merge_indexes({thirds[0], thirds[1], thirds[0]}, merged).is_complete());
    merge_indexes({merged, thirds[2]}, merged);
    QCOMPARE(difference(merged, single), "");
    CHECK_REFUSED(merge_indexes({thirds[0], shard("1/2")}, merged), "count twice");
    CHECK_REFUSED(merge_indexes({single, scan_with([](ScanRequest& r) { r.window = 8; })}, merged),
                  "has windows of");

    const std::string more = sandbox_.file("more.jsonl", id_corpus(30, 1));
    merge_indexes({single, scan_with([&](ScanRequest& r) { r.corpus.paths = {more}; })}, merged);
    QCOMPARE(difference(merged, scan_with([&](ScanRequest& r) { r.corpus.paths.push_back(more); })),
             "");
  }

  void another_scan_s_file_is_left_alone() {
    ScanRequest again = request_;
    again.index = scan_with([](ScanRequest&) {});
    const std::string bytes = bytes_of(again.index);
    CHECK_REFUSED(scanned(sandbox_, open_model({fixture("models/llama")}), again),
                  "is from other weights");
    CHECK_REFUSED(
        scanned(sandbox_, open_model({fixture("models/gpt2"), R"({"layer_norm_epsilon": 0.5})"}),
                again),
        "under another config");
    again.corpus.max_tokens = 100;
    CHECK_REFUSED(scanned(sandbox_, model_, again), "is of other text");
    QVERIFY(bytes_of(again.index) == bytes);
    again.overwrite = true;
    QCOMPARE(NeuronIndex(scanned(sandbox_, model_, again)).info().tokens(), 100);
    const fs::path notes = again.index.string() + ".part-notes.txt";
    write_atomically(notes, "mine");
    std::string damaged = bytes_of(again.index);
    write_atomically(again.index, damaged.replace(damaged.size() / 2, damaged.size() / 2,
                                                  damaged.size() / 2, '\0'));
    QVERIFY(
        !NeuronIndex(scanned(sandbox_, model_, again)).report({kHeadSpace, 1}).strongest.empty() &&
        is_file(notes));
    again.index = request_.corpus.paths[0];
    CHECK_REFUSED(scanned(sandbox_, model_, again), "is not a neuron index");
  }
};

REGISTER_TEST(ScanTest)
#include "scan_test.moc"
