#pragma once

#include "engine/study/packet.h"

// A packet as one web page, and the file of answers that the page gives back. The page's sources
// are in resources/rating.

namespace residua::study {

/// The page needs no other file and loads nothing. It starts from `given`, the answers that have
/// been imported already, oldest first.
std::string web_page(const PacketCover& cover, const std::vector<const Item*>& items,
                     const std::vector<Answer>& given);

struct WebAnswers {
  std::string study;
  std::string key_hash;
  std::string rater;
  /// The whole history, oldest first. It starts with the page's `given`, and a correction is a
  /// later entry.
  std::vector<Answer> answers;
};

/// These two read only a little of the file, and are false if it cannot be read.
bool is_web_answers(const fs::path& path);
bool is_web_page(const fs::path& path);

/// Checks the file's shape. Whether each answer suits its item is for the study to check.
WebAnswers read_web_answers(const fs::path& path);

}  // namespace residua::study
