#pragma once

#include <map>
#include <set>

#include "engine/study/item.h"
#include "engine/study/journal.h"

namespace residua::study {

struct PacketCover {
  std::string study;     ///< A random id.
  std::string key_hash;  ///< Salted: it commits the coordinator to the key, and reveals nothing.
  std::string rater;
  TaskKind task = TaskKind::Rating;
  Index guide_seconds = 0;
  std::vector<std::string> guesses;
  std::string instruction;  ///< Empty in a packet of format 1.
  Shading shading = Shading::Graded;

  bool operator==(const PacketCover&) const = default;
};

/// What the rater is to do.
std::string instruction_of(const PacketCover& cover);

struct LinkedAnswer : Answer {
  Link link;
};

/// One rater's items, and then every answer that they have given. It needs no other file.
class Packet {
 public:
  Packet(const fs::path& path, Journal::Access access);
  static bool is_packet(const fs::path& path);
  /// `given` are answers that an earlier copy held.
  static void create(const fs::path& path, const PacketCover& cover,
                     const std::vector<const Item*>& items, const std::vector<Answer>& given);
  /// The answers with the links that they would have in such a packet.
  static std::vector<LinkedAnswer> linked(const PacketCover& cover,
                                          const std::vector<const Item*>& items,
                                          const std::vector<Answer>& answers);

  const fs::path& path() const { return journal_.path(); }
  const PacketCover& cover() const { return cover_; }
  const std::vector<Item>& items() const { return items_; }
  /// As it was when the packet was opened, oldest first.
  const std::vector<LinkedAnswer>& history() const { return history_; }
  bool is_torn() const { return journal_.is_torn(); }
  /// The latest, or null.
  const Answer* answer_to(const std::string& id) const;
  Index answered() const { return std::ssize(latest_); }

  /// Checks them all, stamps them, and returns once they are on disk. One that repeats the standing
  /// answer is left out. Returns how many were written.
  Index record(std::vector<Answer> answers);
  /// A script's answers, from a JSON list. They are recorded as not a person's. `unread` gets the
  /// keys that were passed over.
  Index record_file(const fs::path& file, const std::string& by, std::set<std::string>& unread);

 private:
  void read(const Json& entry, const Link& link, const fs::path& path);
  std::string fault_of(const Answer& answer) const;

  PacketCover cover_;
  Index promised_ = -1;
  std::vector<Item> items_;
  std::map<std::string, Index> places_;
  std::vector<LinkedAnswer> history_;
  std::map<std::string, Answer> latest_;
  bool is_whole_ = true;
  Journal journal_;  // last: reading it fills the rest
};

}  // namespace residua::study
