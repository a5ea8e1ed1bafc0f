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
#include "engine/study/statistics.h"

namespace residua::study {
namespace {

constexpr JournalFormat kStudyFormat{"study", 2};

// Not from the seed, or two studies of one plan could not be told apart.
std::string unguessable() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

std::string file_stem_of(const std::string& name) {
  std::string stem = name;
  for (char& c : stem) {
    if (std::string_view(R"(/\:*?"<>|. )").find(c) != std::string_view::npos) c = '_';
  }
  return stem;
}

}  // namespace

std::string Imported::summary() const {
  return fmt::format(
      "{}: {}{}.{}", rater, answers == 0 ? "nothing new" : counted(answers, "new answer"),
      late && answers > 0 ? ", flagged as late since the study is locked" : "",
      torn ? " The packet ends in part of a line: if it was cut in transit, ask for it again."
           : "");
}

void Study::check_name(const fs::path& path) {
  if (is_file(path) || is_folder(path))
    throw Error(path, "it exists already, and is not overwritten", "Choose another name");
  writable_target(path);
}

void Study::create(const fs::path& path, Plan plan, const Task& task) {
  check_name(path);
  for (Arm& arm : plan.arms) arm.index = fs::absolute(arm.index).lexically_normal();
  const Sample sample = draw_sample(plan, task);
  const Json key = to_json(sample.key);
  const std::string salt = unguessable();
  std::vector<Json> entries;
  entries.reserve(sample.items.size() + 2);
  entries.push_back({{"event", "plan"},
                     {"time", time_now()},
                     {"residua", version()},
                     {"study", unguessable()},
                     {"plan", to_json(plan)},
                     {"corpus", sample.corpus},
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
  is_whole_ = is_whole_ && key_.items.size() == items_.size() &&
              key_.arms.size() == plan_.arms.size() && !plan_.arms.empty();
  for (std::size_t i = 0; is_whole_ && i < items_.size(); ++i) {
    const Secret& secret = key_.items[i];
    is_whole_ = secret.arm >= 0 && secret.arm < std::ssize(key_.arms) &&
                secret.examples.size() == items_[i].examples.size();
  }
  if (!is_whole_) throw journal_.damaged("its parts do not fit each other");
}

bool Study::is_study(const fs::path& path) { return Journal::is_of(path, kStudyFormat); }

void Study::read(const Json& entry, const fs::path& path) {
  const std::string event = entry.at("event");
  if (event == "plan" && id_.empty()) {
    created_ = entry.at("time");
    id_ = entry.at("study");
    plan_ = plan_from(entry.at("plan"));
    corpus_ = entry.at("corpus");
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
    if (!rating.by.empty() && !rating.late) sources[rating.rater].insert(rating.by);
    if (!rating.late && std::isfinite(rating.seconds))
      seconds[rating.rater][rating.item] += rating.seconds;
  }
  for (const Rating* rating : standing()) {
    ++(rating->skipped ? all[rating->rater].skipped : all[rating->rater].answered);
    --all[rating->rater].corrections;
  }
  for (std::size_t rater = 0; rater < all.size(); ++rater) {
    all[rater].name = plan_.raters[rater];
    all[rater].by = join({sources[rater].begin(), sources[rater].end()}, "; ");
    std::vector<double> times(seconds[rater].size());
    std::ranges::transform(seconds[rater], times.begin(),
                           [](const auto& each) { return each.second; });
    all[rater].median_seconds = median_of(times);
    if (!times.empty()) all[rater].total_seconds = std::reduce(times.begin(), times.end());
  }
  return all;
}

const Key& Study::key() const {
  if (!unblinded_.empty()) return key_;
  throw Error(path(), "the study is still blind, so there are no results by arm",
              locked_.empty() ? "When the answers are in, lock it, and then unblind it"
                              : "It is locked: unblind it");
}

fs::path Study::index_of(Index arm) const {
  const fs::path planned = plan_.arms.at(arm).index;
  const fs::path beside = path().parent_path() / planned.filename();
  return !is_file(planned) && is_file(beside) ? beside : planned;
}

fs::path Study::packet_in(const fs::path& folder, Index rater) const {
  const std::string stem = file_stem_of(plan_.raters.at(rater));
  // Some file systems ignore case.
  const bool shared = std::ranges::count(plan_.raters, ascii_lower(stem), [](const auto& name) {
                        return ascii_lower(file_stem_of(name));
                      }) > 1;
  return folder / (shared ? fmt::format("{}.{}.packet", stem, rater + 1) : stem + ".packet");
}

fs::path Study::write_packet(const fs::path& folder, Index rater) const {
  const std::string& name = plan_.raters.at(rater);
  fs::path path = packet_in(folder, rater);
  if (is_file(path)) {
    const PacketCover there = Packet(path, Journal::Access::Read).cover();
    if (there.study == id_ && there.rater == name) return path;
    throw Error(path, "it is the packet of another study or rater, and is not overwritten",
                "Choose another folder");
  }
  if (std::error_code failure; !fs::create_directories(folder, failure) && failure)
    throw Error(folder, "the folder cannot be made (" + failure.message() + ")", "Choose another");

  std::map<std::string, const Item*> shuffled;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (std::ranges::count(readers_[i], rater) > 0)
      shuffled[sha256(fmt::format("{} {}", rater, items_[i].id))] = &items_[i];
  }
  std::vector<const Item*> items(shuffled.size());
  std::ranges::transform(shuffled, items.begin(), [](const auto& each) { return each.second; });

  // The history that was imported last, so that the new copy goes on from it.
  std::vector<Answer> given;
  const std::string* wanted = nullptr;
  for (auto each = ratings_.rbegin(); each != ratings_.rend(); ++each) {
    if (each->rater != rater || (wanted != nullptr && each->link.check != *wanted)) continue;
    given.push_back(*each);
    wanted = &each->link.after;
  }
  std::ranges::reverse(given);
  Packet::create(path, {id_, key_hash_, name, plan_.task, plan_.guide_seconds, plan_.guesses()},
                 items, given);
  return path;
}

Imported Study::import(const fs::path& file, bool merge) {
  const Packet packet(file, Journal::Access::Read);
  const PacketCover& cover = packet.cover();
  const Index rater = std::ranges::find(plan_.raters, cover.rater) - plan_.raters.begin();
  if (cover.study != id_ || cover.key_hash != key_hash_ || rater == std::ssize(plan_.raters)) {
    throw Error(file, "it is a packet of another study, so its answers are not imported",
                "Import it into the study that it came from");
  }
  for (const Item& item : packet.items()) {
    const auto place = places_.find(item.id);
    if (place == places_.end() || item != items_[place->second] || cover.task != plan_.task ||
        cover.guesses != plan_.guesses() || std::ranges::count(readers_[place->second], rater) == 0)
      throw Error(file, "its items are not those that were sent out", "Ask for the packet again");
  }
  std::set<std::string> known;
  std::set<std::string> followed;
  for (const Rating& rating : ratings_) {
    known.insert(rating.link.check);
    followed.insert(rating.link.after);
  }
  Json answers = Json::array();
  for (const LinkedAnswer& answer : packet.history()) {
    if (known.contains(answer.link.check)) continue;
    if (followed.contains(answer.link.after) && !merge) {
      throw Diverged(file,
                     fmt::format("this copy of the packet of {} has diverged from the one imported "
                                 "before: after {} in common, each has answers of its own",
                                 cover.rater, counted(&answer - packet.history().data(), "answer")),
                     "Nothing was imported from it. Merge it (--merge) to keep both; where both "
                     "answer an item, this copy then counts");
    }
    answers.push_back(to_json(answer));
    answers.back().update({{"check", answer.link.check}, {"after", answer.link.after}});
  }
  if (!answers.empty())
    happen({{"event", "import"}, {"time", time_now()}, {"rater", rater}, {"answers", answers}});
  return {cover.rater, std::ssize(answers), !locked_.empty(), packet.is_torn()};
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
