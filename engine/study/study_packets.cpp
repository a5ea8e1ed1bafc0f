// The part of `Study` that sends packets out and takes them back.

#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/strings.h"
#include "engine/study/study.h"
#include "engine/study/web_packet.h"

namespace residua::study {
namespace {

std::string file_stem_of(const std::string& name) {
  std::string stem = name;
  for (char& c : stem) {
    if (std::string_view(R"(/\:*?"<>|. )").find(c) != std::string_view::npos) c = '_';
  }
  return stem;
}

void make_packet_folder(const fs::path& folder) {
  if (std::error_code failure; !fs::create_directories(folder, failure) && failure)
    throw Error(folder, "the folder cannot be made (" + failure.message() + ")", "Choose another");
}

}  // namespace

std::string Imported::summary() const {
  return fmt::format(
      "{}: {}{}.{}", rater, answers == 0 ? "nothing new" : counted(answers, "new answer"),
      late && answers > 0 ? ", flagged as late since the study is locked" : "",
      torn ? " The packet ends in part of a line: if it was cut in transit, ask for it again."
           : "");
}

fs::path Study::packet_in(const fs::path& folder, Index rater) const {
  const std::string stem = file_stem_of(plan_.raters.at(rater));
  // Some file systems ignore case.
  const bool shared = std::ranges::count(plan_.raters, ascii_lower(stem), [](const auto& name) {
                        return ascii_lower(file_stem_of(name));
                      }) > 1;
  return folder / (shared ? fmt::format("{}.{}.packet", stem, rater + 1) : stem + ".packet");
}

PacketCover Study::cover_for(Index rater) const {
  return {id_,
          key_hash_,
          plan_.raters.at(rater),
          plan_.task,
          plan_.guide_seconds,
          plan_.guesses(),
          plan_.instruction,
          plan_.shading};
}

std::vector<const Item*> Study::items_for(Index rater) const {
  std::map<std::string, const Item*> shuffled;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (std::ranges::count(readers_[i], rater) > 0)
      shuffled[sha256(fmt::format("{} {}", rater, items_[i].id))] = &items_[i];
  }
  std::vector<const Item*> items(shuffled.size());
  std::ranges::transform(shuffled, items.begin(), [](const auto& each) { return each.second; });
  return items;
}

// The history that was imported last, so that a new copy goes on from it.
std::vector<Answer> Study::history_of(Index rater) const {
  std::vector<Answer> given;
  const std::string* wanted = nullptr;
  for (auto each = ratings_.rbegin(); each != ratings_.rend(); ++each) {
    if (each->rater != rater || (wanted != nullptr && each->link.check != *wanted)) continue;
    given.push_back(*each);
    wanted = &each->link.after;
  }
  std::ranges::reverse(given);
  return given;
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
  make_packet_folder(folder);
  Packet::create(path, cover_for(rater), items_for(rater), history_of(rater));
  return path;
}

fs::path Study::write_page(const fs::path& folder, Index rater) const {
  fs::path path = packet_in(folder, rater).replace_extension("html");
  if (is_file(path) &&
      !(is_web_page(path) && read_file(path, kMaxJsonBytes).find(id_) != id_.npos)) {
    throw Error(path, "it is not a packet of this study, and is not overwritten",
                "Choose another folder");
  }
  make_packet_folder(folder);
  write_atomically(path, web_page(cover_for(rater), items_for(rater), history_of(rater)));
  return path;
}

Index Study::rater_of(const fs::path& file, const PacketCover& cover) const {
  const Index rater = std::ranges::find(plan_.raters, cover.rater) - plan_.raters.begin();
  if (cover.study != id_ || cover.key_hash != key_hash_ || rater == std::ssize(plan_.raters)) {
    throw Error(file, "it is a packet of another study, so its answers are not imported",
                "Import it into the study that it came from");
  }
  return rater;
}

Imported Study::import(const fs::path& file, bool merge) {
  if (is_web_page(file)) {
    throw Error(file, "it is the rating page itself, which holds no new answers",
                "Ask the rater to choose “Download answers” on the page, and to send that file");
  }
  const auto item_of = [&](const std::string& id, Index rater) {
    const auto place = places_.find(id);
    if (place == places_.end() || std::ranges::count(readers_[place->second], rater) == 0) {
      throw Error(file,
                  fmt::format("its items are not those that were sent out: this rater has no '{}'",
                              printable(excerpt(id))),
                  "Ask for the file again");
    }
    return &items_[place->second];
  };
  if (is_web_answers(file)) {
    const WebAnswers given = read_web_answers(file);
    const Index rater = rater_of(file, {given.study, given.key_hash, given.rater});
    for (const Answer& answer : given.answers) {
      const std::string fault =
          fault_in(answer, *item_of(answer.id, rater), plan_.task, plan_.guesses());
      if (!fault.empty()) {
        throw Error(file, fmt::format("the answer to '{}' is refused: {}", answer.id, fault),
                    "Nothing was imported from it. Ask the rater to download the answers again");
      }
    }
    return take(file, rater, Packet::linked(cover_for(rater), items_for(rater), given.answers),
                merge);
  }
  const Packet packet(file, Journal::Access::Read);
  const Index rater = rater_of(file, packet.cover());
  for (const Item& item : packet.items()) {
    if (item != *item_of(item.id, rater) || packet.cover() != cover_for(rater))
      throw Error(file, "its items are not those that were sent out", "Ask for the packet again");
  }
  Imported imported = take(file, rater, packet.history(), merge);
  imported.torn = packet.is_torn();
  return imported;
}

Imported Study::take(const fs::path& file, Index rater, const std::vector<LinkedAnswer>& history,
                     bool merge) {
  std::set<std::string> known;
  std::set<std::string> followed;
  for (const Rating& rating : ratings_) {
    known.insert(rating.link.check);
    followed.insert(rating.link.after);
  }
  Json answers = Json::array();
  for (const LinkedAnswer& answer : history) {
    if (known.contains(answer.link.check)) continue;
    if (followed.contains(answer.link.after) && !merge) {
      throw Diverged(file,
                     fmt::format("this copy of the packet of {} has diverged from the one imported "
                                 "before: after {} in common, each has answers of its own",
                                 plan_.raters[rater], counted(&answer - history.data(), "answer")),
                     "Nothing was imported from it. Merge it (--merge) to keep both; where both "
                     "answer an item, this copy then counts");
    }
    answers.push_back(to_json(answer));
    answers.back().update({{"check", answer.link.check}, {"after", answer.link.after}});
  }
  if (!answers.empty())
    happen({{"event", "import"}, {"time", time_now()}, {"rater", rater}, {"answers", answers}});
  return {plan_.raters[rater], std::ssize(answers), !locked_.empty()};
}

}  // namespace residua::study
