#include "engine/study/packet.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "engine/core/text_decoder.h"

namespace residua::study {
namespace {

constexpr JournalFormat kPacketFormat{"packet", 2};

// One list, a list under "answers", or one object on each line.
Json answers_in(const fs::path& file, std::set<std::string>& unread) {
  const std::string text = read_text_file(file, kMaxJsonBytes);
  const std::string_view first = trimmed(std::string_view(text).substr(0, text.find('\n')));
  Json list = Json::array();
  if (first.starts_with('{') && first.ends_with('}') && first.size() < trimmed(text).size()) {
    for (std::size_t at = 0; at < text.size();) {
      const std::string_view line = std::string_view(text).substr(at, text.find('\n', at) - at);
      if (!trimmed(line).empty())
        list.push_back(
            parse_json(line, fmt::format("{}, answer {}", file.string(), list.size() + 1)));
      at += line.size() + 1;
    }
    return list;
  }
  list = parse_json(text, file);
  if (list.contains("answers")) {
    for (const auto& item : list.items()) {
      if (item.key() != "answers") unread.insert(item.key());
    }
  }
  if (list.is_object())
    list = list.contains("answers") ? Json(list["answers"]) : Json::array({list});
  if (list.is_array()) return list;
  throw Error(file, "it is not a list of answers", R"(Write [{"id": "…", "interpretable": true}])");
}

}  // namespace

// The names of these fields are their keys in a packet's first entry, which also names the task.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PacketCover, study, key_hash, rater, guide_seconds, guesses)

namespace {

std::vector<Json> entries_of(const PacketCover& cover, const std::vector<const Item*>& items,
                             const std::vector<Answer>& answers) {
  std::vector<Json> entries;
  entries.reserve(1 + items.size() + answers.size());
  entries.emplace_back(cover).update({{"task", name_of(cover.task)}, {"items", items.size()}});
  // An older study's packet must stay as it was, since each answer's checksum covers the cover.
  if (!cover.instruction.empty())
    entries[0].update({{"instruction", cover.instruction}, {"shading", key_of(cover.shading)}});
  for (const Item* item : items) entries.push_back(to_json(*item));
  for (const Answer& answer : answers) entries.push_back(to_json(answer));
  return entries;
}

}  // namespace

std::string instruction_of(const PacketCover& cover) {
  return cover.instruction.empty() ? first_instruction(cover.task) : cover.instruction;
}

Packet::Packet(const fs::path& path, Journal::Access access)
    : journal_(path, kPacketFormat, access,
               [&](const Json& entry, const Link& link) { read(entry, link, path); }) {
  if (std::ssize(items_) != promised_ || items_.empty())
    throw journal_.damaged("it is cut short, and lacks some of its items");
  if (!is_whole_) throw journal_.damaged("an item or an answer does not hold together");
}

void Packet::read(const Json& entry, const Link& link, const fs::path& path) {
  if (promised_ < 0) {
    entry.get_to(cover_);
    cover_.task = task_named(entry.at("task"));
    cover_.instruction = entry.value("instruction", "");
    cover_.shading = shading_named(entry.value("shading", key_of(Shading::Graded)));
    promised_ = entry.at("items");
  } else if (std::ssize(items_) < promised_) {
    const std::optional<Item> item = item_from(entry);
    is_whole_ = is_whole_ && item && places_.emplace(item->id, items_.size()).second;
    items_.push_back(item.value_or(Item{}));
  } else {
    const Answer answer = answer_from(entry, path);
    is_whole_ = is_whole_ && fault_of(answer).empty();
    history_.push_back({answer, link});
    latest_[answer.id] = answer;
  }
}

bool Packet::is_packet(const fs::path& path) { return Journal::is_of(path, kPacketFormat); }

void Packet::create(const fs::path& path, const PacketCover& cover,
                    const std::vector<const Item*>& items, const std::vector<Answer>& given) {
  const Index version = cover.instruction.empty() ? 1 : kPacketFormat.version;
  Journal::create(path, {kPacketFormat.name, version}, entries_of(cover, items, given));
}

std::vector<LinkedAnswer> Packet::linked(const PacketCover& cover,
                                         const std::vector<const Item*>& items,
                                         const std::vector<Answer>& answers) {
  const std::vector<Link> links =
      Journal::links_of(kPacketFormat, entries_of(cover, items, answers));
  std::vector<LinkedAnswer> all(answers.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {answers[i], links[1 + items.size() + i]};
  return all;
}

const Answer* Packet::answer_to(const std::string& id) const {
  const auto found = latest_.find(id);
  return found == latest_.end() ? nullptr : &found->second;
}

std::string Packet::fault_of(const Answer& answer) const {
  const auto place = places_.find(answer.id);
  return place == places_.end()
             ? "the packet has no such item"
             : fault_in(answer, items_[place->second], cover_.task, cover_.guesses);
}

Index Packet::record(std::vector<Answer> answers) {
  std::map<std::string, Answer> changed;
  std::map<std::string, const Answer*> given;
  std::vector<Json> entries;
  for (Answer& answer : answers) {
    const bool contradicts =
        !given.emplace(answer.id, &answer).first->second->says_the_same_as(answer);
    if (const std::string fault =
            contradicts ? "the item has two different answers" : fault_of(answer);
        !fault.empty()) {
      throw Error(
          fmt::format("The answer to '{}' is refused: {}", printable(excerpt(answer.id)), fault),
          answers.size() > 1 ? "None of the answers was recorded" : "");
    }
    const Answer* standing =
        changed.contains(answer.id) ? &changed[answer.id] : answer_to(answer.id);
    if (standing != nullptr && standing->says_the_same_as(answer)) continue;
    answer.time = time_now();
    entries.push_back(to_json(answer));
    changed[answer.id] = answer;
  }
  journal_.append(entries);
  for (const auto& [id, answer] : changed) latest_[id] = answer;
  return std::ssize(entries);
}

Index Packet::record_file(const fs::path& file, const std::string& by,
                          std::set<std::string>& unread) {
  std::vector<Answer> answers;
  for (const Json& each : answers_in(file, unread)) {
    answers.push_back(
        answer_from(each, fmt::format("{}, answer {}", file.string(), answers.size() + 1)));
    std::ranges::copy(keys_not_in_answers(each), std::inserter(unread, unread.end()));
    answers.back().by = trimmed(by).empty() ? "a script" : printable(by);
  }
  return record(std::move(answers));
}

}  // namespace residua::study
