#pragma once

#include <map>
#include <set>

#include "engine/core/random.h"
#include "engine/text/vocabulary.h"

namespace residua {

/// The word in each slot, by the slot's name.
using Filling = std::map<std::string, std::string>;

/// Whether it is a word between double quotes.
bool is_in_quotes(const std::string& text);

/// What may fill the slots of templates. Each line is one of these:
///
///     IO, S1: Mary, John, Tom       The slots get different words of the list.
///     noun/verb: key/is, keys/are   The parts of an entry go together.
///     year: 02..98                  Whole numbers, as wide as the first.
///     first, second: *              Any word that is one token.
///     S2 = S1                       The same word again.
class WordLists {
 public:
  WordLists(const std::vector<std::string>& lines, const Vocabulary& vocabulary);

  bool has_slot(const std::string& name) const { return slots_.contains(name); }
  /// Throws, with the slots that there are, unless this is one.
  void require_slot(const std::string& name) const;
  /// Keeps the words of each list that take the fewest tokens, as long as enough are left.
  void fit_to(const Vocabulary& vocabulary);
  Filling draw(Random& random) const;

 private:
  using Parts = std::vector<std::string>;

  struct List {
    std::vector<Parts> slots;
    std::vector<Parts> entries;
    bool is_written_out = true;  // and not made from a range or from the vocabulary
  };

  void declare(const std::string& name);
  List read_list(std::string_view slots, std::string_view entries, const Vocabulary& vocabulary);

  std::vector<List> lists_;
  std::vector<std::pair<std::string, std::string>> copies_;  // a slot, and the one that it repeats
  std::set<std::string> slots_;
};

}  // namespace residua
