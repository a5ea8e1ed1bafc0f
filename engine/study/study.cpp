#include "engine/study/study.h"

#include <numeric>
#include <random>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/provenance.h"
#include "engine/core/strings.h"
#include "engine/study/attention_checks.h"
#include "engine/study/statistics.h"

namespace residua::study {
namespace {

constexpr JournalFormat kStudyFormat{"study", 3};

// Not from the seed, or two studies of one plan could not be told apart.
std::string unguessable() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

}  // namespace

void Study::check_name(const fs::path& path) {
  if (is_file(path) || is_folder(path))
    throw Error(path, "it exists already, and is not overwritten", "Choose another name");
  writable_target(path);
}

void Study::create(const fs::path& path, const Plan& plan, const Task& task) {
  check_name(path);
  create(path, plan, draw_sample(plan, task));
}

void Study::create(const fs::path& path, Plan plan, const Sample& sample) {
  plan.freeze();
  for (Arm& arm : plan.arms) {
    for (Index seed = 0; seed < arm.seeds(); ++seed)
      arm.index_of(seed) = fs::absolute(arm.index_of(seed)).lexically_normal();
  }
  const Json key = to_json(sample.key);
  const std::string salt = unguessable();
  std::vector<Json> entries;
  entries.reserve(sample.items.size() + 2);
  entries.push_back({{"event", "plan"},
                     {"time", time_now()},
                     {"residua", version()},
                     {"study", unguessable()},
                     {"plan", to_json(plan)},
                     {"corpus", sample.corpus.description},
                     {"corpus_is_cut", sample.corpus.is_cut},
                     {"corpus_fingerprint", sample.corpus.fingerprint},
                     {"warnings", sample.warnings}});
  for (std::size_t i = 0; i < sample.items.size(); ++i)
    entries.push_back(
        {{"event", "item"}, {"item", to_json(sample.items[i])}, {"raters", sample.readers[i]}});
  entries.push_back(
      {{"event", "key"}, {"salt", salt}, {"hash", sha256(salt + to_text(key))}, {"key", key}});
  Journal::create(path, kStudyFormat, entries);
}

Study::Study(const fs::path& path, Journal::Access access)
    : journal_(path, kStudyFormat, access,
               [&](const Json& entry, const Link&) { read(entry, path); }) {
  if (key_hash_.empty()) throw journal_.damaged("it is cut short, and lacks its key");
  is_whole_ = is_whole_ && key_.items.size() + key_.checks.size() == items_.size() &&
              key_.arms.size() == plan_.arms.size() && !plan_.arms.empty();
  for (std::size_t i = 0; is_whole_ && i < key_.items.size(); ++i) {
    const Secret& secret = key_.items[i];
    is_whole_ = secret.arm >= 0 && secret.arm < std::ssize(key_.arms) && secret.seed >= 0 &&
                secret.seed < plan_.arms[secret.arm].seeds() &&
                secret.examples.size() == items_[i].examples.size();
  }
  for (std::size_t i = 0; is_whole_ && i < key_.arms.size(); ++i)
    is_whole_ = key_.arms[i].other_seeds.size() == plan_.arms[i].other_seeds.size();
  if (!is_whole_) throw journal_.damaged("its parts do not fit each other");
}

bool Study::is_study(const fs::path& path) { return Journal::is_of(path, kStudyFormat); }

void Study::read(const Json& entry, const fs::path& path) {
  const std::string event = entry.at("event");
  if (event == "plan" && id_.empty()) {
    created_ = entry.at("time");
    id_ = entry.at("study");
    plan_ = plan_from(entry.at("plan"));
    plan_hash_ = sha256(to_text(entry.at("plan")));
    corpus_.description = entry.at("corpus");
    corpus_.is_cut = entry.value("corpus_is_cut", false);
    corpus_.fingerprint = entry.value("corpus_fingerprint", "");
    entry.at("warnings").get_to(warnings_);
  } else if (event == "item") {
    const std::optional<Item> item = item_from(entry.at("item"));
    items_.push_back(item.value_or(Item{}));
    readers_.push_back(entry.at("raters"));
    is_whole_ = is_whole_ && item && places_.emplace(item->id, items_.size() - 1).second &&
                std::ranges::all_of(readers_.back(), [&](Index rater) {
                  return rater >= 0 && rater < std::ssize(plan_.raters);
                });
  } else if (event == "key") {
    key_ = key_from(entry.at("key"));
    key_hash_ = entry.at("hash");
    is_whole_ = is_whole_ &&
                key_hash_ == sha256(entry.at("salt").get<std::string>() + to_text(entry.at("key")));
  } else if (event == "import") {
    read_ratings(entry, path);
  } else if (event == "lock") {
    locked_ = entry.at("time");
  } else if (event == "unblind") {
    unblinded_ = entry.at("time");
  } else {
    is_whole_ = false;
  }
}

void Study::read_ratings(const Json& entry, const fs::path& path) {
  for (const Json& stored : entry.at("answers")) {
    Rating rating;
    static_cast<Answer&>(rating) = answer_from(stored, path);
    rating.link.check = stored.at("check");
    rating.link.after = stored.at("after");
    rating.rater = entry.at("rater");
    rating.late = !locked_.empty();
    const auto place = places_.find(rating.id);
    is_whole_ = is_whole_ && place != places_.end() &&
                std::ranges::count(readers_[place->second], rating.rater) > 0 &&
                fault_in(rating, items_[place->second], plan_.task, plan_.guesses()).empty();
    if (!is_whole_) return;
    rating.item = place->second;
    ratings_.push_back(std::move(rating));
  }
}

void Study::happen(const Json& event) {
  journal_.append({&event, 1});
  read(event, path());
}

std::vector<const Rating*> Study::standing(bool with_late) const {
  std::map<std::pair<Index, Index>, const Rating*> latest;
  for (const Rating& rating : ratings_) {
    if (with_late || !rating.late) latest[{rating.item, rating.rater}] = &rating;
  }
  std::vector<const Rating*> all(latest.size());
  std::ranges::transform(latest, all.begin(), [](const auto& each) { return each.second; });
  return all;
}

std::vector<RaterProgress> Study::progress() const {
  std::vector<RaterProgress> all(plan_.raters.size());
  for (const std::vector<Index>& readers : readers_) {
    for (const Index rater : readers) ++all[rater].assigned;
  }
  std::vector<std::set<std::string>> sources(all.size());
  // An item's time is that of all its visits.
  std::vector<std::map<Index, double>> seconds(all.size());
  for (const Rating& rating : ratings_) {
    ++(rating.late ? all[rating.rater].late : all[rating.rater].corrections);
    // Late answers say what a rater is only if no others do.
    if (!rating.by.empty() && (!rating.late || all[rating.rater].corrections == 0))
      sources[rating.rater].insert(rating.by);
    if (!rating.late && std::isfinite(rating.seconds))
      seconds[rating.rater][rating.item] += rating.seconds;
  }
  for (const Rating* rating : standing()) {
    ++(rating->skipped ? all[rating->rater].skipped : all[rating->rater].answered);
    --all[rating->rater].corrections;
    if (!is_check(rating->item)) continue;
    ++(passes_check(*rating) ? all[rating->rater].checks_passed : all[rating->rater].checks_failed);
  }
  for (std::size_t rater = 0; rater < all.size(); ++rater) {
    all[rater].name = plan_.raters[rater];
    all[rater].by = join({sources[rater].begin(), sources[rater].end()}, "; ");
    std::vector<double> times(seconds[rater].size());
    std::ranges::transform(seconds[rater], times.begin(),
                           [](const auto& each) { return each.second; });
    all[rater].excluded = all[rater].checks_failed > plan_.most_failed_checks;
    all[rater].timed = std::ssize(times);
    all[rater].median_seconds = median_of(times);
    if (!times.empty()) all[rater].total_seconds = std::reduce(times.begin(), times.end());
  }
  return all;
}

bool Study::passes_check(const Rating& rating) const {
  return passes(rating, key_.checks.at(rating.item - key_.items.size()), plan_.task);
}

DisplayCheck Study::display_check() const {
  return check_display(items_, key_.items, std::ssize(plan_.arms));
}

std::string Study::items_hash() const {
  std::string hashes;
  for (const Item& item : items_) hashes += sha256(to_text(to_json(item)));
  return sha256(hashes);
}

const Key& Study::key() const {
  if (!unblinded_.empty()) return key_;
  throw Error(path(), "the study is still blind, so there are no results by arm",
              locked_.empty() ? "When the answers are in, lock it, and then unblind it"
                              : "It is locked: unblind it");
}

fs::path Study::index_of(Index arm, Index seed) const {
  const fs::path planned = plan_.arms.at(arm).index_of(seed);
  const fs::path beside = path().parent_path() / planned.filename();
  return !is_file(planned) && is_file(beside) ? beside : planned;
}

bool Study::lock() {
  if (!locked_.empty()) return false;
  if (ratings_.empty())
    throw Error(path(), "no answers have been imported, and a lock is final", "Import them first");
  happen({{"event", "lock"}, {"time", time_now()}});
  return true;
}

bool Study::unblind() {
  if (!unblinded_.empty()) return false;
  if (locked_.empty())
    throw Error(path(), "the study is not locked", "Lock it first, so that its answers are final");
  happen({{"event", "unblind"}, {"time", time_now()}});
  return true;
}

}  // namespace residua::study
