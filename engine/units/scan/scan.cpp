#include "engine/units/scan/scan.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/strings.h"
#include "engine/model/fingerprint.h"
#include "engine/units/scan/scan_files.h"
#include "engine/units/scan/scanner.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr Index kUsualWindow = 128;
// Bounds the text in memory, and keeps the backend's counts exact.
constexpr Index kMaxUnsavedTokens = 8'000'000;

std::string absolute_if_local(const std::string& name) {
  return is_file(name) || is_folder(name) ? fs::absolute(name).lexically_normal().string() : name;
}

// In the registry's order, so that two requests for the same spaces are the same scan.
std::vector<IndexedSpace> spaces_for(const std::vector<std::string>& keys,
                                     const std::vector<Index>& layers, const Architecture& a) {
  for (const std::string& key : keys) space_named(key).require_in(a);
  std::vector<IndexedSpace> all;
  for (const UnitSpace* space : spaces_in(a)) {
    const SpaceTraits& traits = space->traits();
    if (keys.empty() ? !traits.scanned_by_default : std::ranges::count(keys, traits.key) == 0)
      continue;
    IndexedSpace own{traits.key, space->size(a), space->layers(a), space->is_signed(a)};
    std::erase_if(own.layers, [&](Index layer) { return std::ranges::count(layers, layer) == 0; });
    if (!own.layers.empty()) {
      all.push_back(std::move(own));
    } else if (!keys.empty()) {
      throw Error(fmt::format("The space '{}' has none of the chosen layers", traits.key),
                  fmt::format("It has {}", fmt::join(space->layers(a), ",")));
    }
  }
  return all;
}

IndexInfo info_for(const FoldedModel& folded, const ScanRequest& request) {
  const Model& model = folded.model();
  const Architecture& a = model.architecture;
  if (a.n_layers == 0)
    throw Error("This model has no layers, and so no neurons or heads to scan", "");
  IndexInfo info{
      .source = {absolute_if_local(request.source.model), absolute_if_local(request.source.config),
                 absolute_if_local(request.source.tokenizer)},
      .provenance = model.provenance(request.start_token),
      .architecture = layers_fingerprint(a),
      .d_vocab = a.d_vocab,
      .has_tokenizer = model.vocabulary.tokenizer != nullptr,
      .window = request.window > 0 ? request.window : std::min(kUsualWindow, a.n_ctx),
      .layers = request.layers};
  info.provenance.seed = request.seed;
  info.provenance.folded = folded.folded();
  if (info.window > a.n_ctx || (info.window < 2 && info.provenance.start_token))
    throw Error(fmt::format("A window of {} does not fit this model", info.window),
                fmt::format("Use from 2 to {}, the start token included", a.n_ctx));
  if (info.layers.empty()) {
    info.layers.resize(a.n_layers);
    std::iota(info.layers.begin(), info.layers.end(), 0);
  }
  info.spaces = spaces_for(request.spaces, info.layers, a);
  return info;
}

std::string time_left(Clock::duration spent, Index done, Index total) {
  if (done == 0) return "";
  const double seconds = std::chrono::duration<double>(spent).count() *
                         static_cast<double>(total - done) / static_cast<double>(done);
  return seconds < 90     ? fmt::format(", {:.0f} s left", seconds)
         : seconds < 5400 ? fmt::format(", {:.0f} min left", seconds / 60)
                          : fmt::format(", {:.1f} h left", seconds / 3600);
}

// Runs the windows that are marked in `own`.
void scan_own(Scanner& scanner, const Vocabulary& vocabulary, const WindowRequest& windows,
              const CorpusOutline& outline, const std::vector<bool>& own,
              const ScanRequest& request, const Task& task) {
  const Index total = std::count(own.begin(), own.end(), true);
  const auto start = Clock::now();
  const auto after = [&](Clock::duration saving) {
    return Clock::now() + (request.save_seconds ? std::chrono::seconds(*request.save_seconds)
                                                : std::max<Clock::duration>(10s, 40 * saving));
  };
  // Until a save has been timed, a guess.
  auto next_save = after(scanner.units() * 80us);
  std::vector<CutWindow> batch;
  Index tokens = 0;
  Index done = 0;
  const auto changed = [] {
    return Error("The corpus changed while it was being scanned",
                 "Scan files that stay as they are");
  };
  const auto take = [&](CutWindow&& window) {
    if (window.ordinal >= outline.windows) throw changed();
    if (!own[window.ordinal]) return;
    tokens += std::ssize(window.ids);
    batch.push_back(std::move(window));
    if (tokens < request.batch_tokens && done + std::ssize(batch) < total) return;
    task.report({"Scanning" + time_left(Clock::now() - start, done, total), done, total});
    done += std::ssize(batch);
    tokens = 0;
    scanner.add(std::exchange(batch, {}), task);
    if (done == total || (Clock::now() < next_save && scanner.unsaved_tokens() < kMaxUnsavedTokens))
      return;
    const auto saving = Clock::now();
    scanner.save();
    next_save = after(Clock::now() - saving);
  };
  try {
    if (cut_windows(vocabulary, windows, take, {.stop = task.stop}).fingerprint !=
        outline.fingerprint)
      throw changed();
  } catch (const Cancelled&) {
    if (scanner.unsaved_tokens() > 0) scanner.save();
    throw;
  }
  scanner.save();
}

std::string ranks_named(const std::set<Index>& ranks, Index count) {
  return fmt::format("rank{} {} of {}", ranks.size() > 1 ? "s" : "",
                     excerpt(fmt::format("{}", fmt::join(ranks, ", "))), count);
}

void wait_for_ranks(const ScanFiles& files, const ScanRequest& request, const Task& task,
                    const std::function<std::set<Index>()>& unfinished) {
  struct Sign {
    std::string heartbeat;
    Clock::time_point seen = Clock::now();
  };
  std::map<Index, Sign> signs;
  std::set<Index> told;
  const auto start = Clock::now();
  for (auto pause = 20ms;; pause = std::min(2 * pause, 1000ms)) {
    const std::set<Index> awaited = unfinished();
    if (awaited.empty()) return;
    std::set<Index> silent;
    for (const Index rank : awaited) {
      Sign& sign = signs[rank];
      if (std::string now = files.heartbeat_of({rank, request.rank.count}); now != sign.heartbeat)
        sign = {std::move(now)};
      if (Clock::now() - sign.seen > std::chrono::seconds(request.rank_timeout_seconds))
        silent.insert(rank);
    }
    if (!silent.empty()) {
      throw Error(
          fmt::format("There has been no sign of {} for {} s. What was scanned is saved",
                      ranks_named(silent, request.rank.count), request.rank_timeout_seconds),
          "Start every rank with the same command on a shared file system, or finish the scan in "
          "one process with --no-ranks");
    }
    const std::string stage = "Waiting for " + ranks_named(awaited, request.rank.count);
    if (Clock::now() - start > 500ms && std::exchange(told, awaited) != awaited)
      request.note(stage + ".");
    task.report({stage});
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

ScanResult scan(const FoldedModel& model, const ScanRequest& request, const Task& task) {
  IndexInfo info = info_for(model, request);
  require_rereadable(request.corpus);
  ScanFiles files(request.index, request.rank, request.overwrite);
  files.check_settings(info);
  const Vocabulary& vocabulary = model.model().vocabulary;
  const WindowRequest windows{request.corpus, info.window, info.provenance.start_token};
  const CorpusOutline outline = cut_windows(vocabulary, windows, [](CutWindow&&) {}, task);
  Coverage& corpus = info.corpora.emplace_back(
      Coverage{fmt::format("{:016x}", outline.fingerprint), request.corpus,
               outline.report.documents, outline.tokens, std::vector<bool>(outline.windows)});
  for (std::string& path : corpus.request.paths) path = absolute_if_local(path);

  // The windows still to do, of the shard or of this rank.
  const auto missing = [&](const ScanFiles::Progress& progress, Share rank) {
    std::vector<bool> left(outline.windows);
    for (Index i = request.shard.index; i < outline.windows; i += request.shard.count)
      left[i] = !progress.done[i] && i / request.shard.count % rank.count == rank.index;
    return left;
  };
  const auto any = [](const std::vector<bool>& flags) {
    return std::find(flags.begin(), flags.end(), true) != flags.end();
  };
  const ScanFiles::Progress before = files.progress(info);
  if (request.shard.index >= outline.windows)
    throw Error(fmt::format("The corpus has {}, so this shard has none",
                            counted(outline.windows, "window")),
                "Use fewer shards");
  if (const std::vector<bool> own = missing(before, request.rank); any(own)) {
    Scanner scanner(model, info, files.own(), before.has_own);
    scan_own(scanner, vocabulary, windows, outline, own, request, task);
    files.note_saved();
  }
  ScanResult result{.report = outline.report, .resumed_tokens = before.tokens};
  if (request.rank.index > 0) return result;
  wait_for_ranks(files, request, task, [&] {
    const ScanFiles::Progress now = files.progress(info);
    std::set<Index> ranks;
    for (Index i = request.shard.index; i < outline.windows; i += request.shard.count) {
      if (!now.done[i]) ranks.insert(i / request.shard.count % request.rank.count);
    }
    return ranks;
  });
  result.info = files.gather(info, task);
  return result;
}

std::vector<Index> parse_layers(std::string_view text, const Architecture& a) {
  if (auto layers = parse_indices(text, a.n_layers)) return std::move(*layers);
  throw Error("'" + excerpt(text) + "' is not a list of this model's layers",
              fmt::format("Write them as 0,3 or 2-5, from 0 to {}", a.n_layers - 1));
}

}  // namespace residua
