#pragma once

#include "engine/study/display_check.h"
#include "engine/study/packet.h"

namespace residua::study {

/// An answer as the study holds it.
struct Rating : LinkedAnswer {
  Index rater = 0;
  Index item = 0;
  bool late = false;  ///< It was imported after the lock.
};

/// Nothing here is by arm.
struct RaterProgress {
  std::string name;
  std::string by;  ///< What answered, if any answer was not a person's.
  Index assigned = 0;
  Index answered = 0;
  Index skipped = 0;
  Index corrections = 0;
  Index late = 0;
  double median_seconds = NAN;
  double total_seconds = NAN;
  Index timed = 0;  ///< The items that those two rest on.
  Index checks_passed = 0;
  Index checks_failed = 0;
  bool excluded = false;  ///< By the plan's rule on attention checks.
};

struct Imported {
  std::string rater;
  Index answers = 0;  ///< That were new.
  bool late = false;
  bool torn = false;

  std::string summary() const;
};

/// Two copies of one packet have been answered differently.
class Diverged : public Error {
 public:
  using Error::Error;
};

/// The coordinator's file: the plan, the items and the key, and then all that has happened.
class Study {
 public:
  explicit Study(const fs::path& path, Journal::Access access = Journal::Access::Read);
  static bool is_study(const fs::path& path);
  /// Throws if a new study could not be saved there.
  static void check_name(const fs::path& path);
  /// Never in place of another file.
  static void create(const fs::path& path, const Plan& plan, const Task& task = {});
  /// With the sample that `draw_sample` gave for this plan.
  static void create(const fs::path& path, Plan plan, const Sample& sample);

  const fs::path& path() const { return journal_.path(); }
  const Plan& plan() const { return plan_; }
  /// The units, and then the attention checks.
  const std::vector<Item>& items() const { return items_; }
  bool is_check(Index item) const { return item >= std::ssize(key_.items); }
  bool passes_check(const Rating& rating) const;
  const CorpusRecord& corpus() const { return corpus_; }
  /// These two say nothing of any one item, so they can be shown while the study is blind.
  const std::vector<ArmRecord>& arm_records() const { return key_.arms; }
  DisplayCheck display_check() const;
  /// SHA-256, of the plan as it is stored and of all that raters are shown.
  const std::string& plan_hash() const { return plan_hash_; }
  std::string items_hash() const;
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::string& key_hash() const { return key_hash_; }
  /// Times. The last two are empty until then.
  const std::string& created() const { return created_; }
  const std::string& locked() const { return locked_; }
  const std::string& unblinded() const { return unblinded_; }
  /// In the order of their import.
  const std::vector<Rating>& ratings() const { return ratings_; }
  /// Each rater's latest answer to each item, by item and then by rater.
  std::vector<const Rating*> standing(bool with_late = false) const;
  std::vector<RaterProgress> progress() const;
  /// Throws until the study is unblinded.
  const Key& key() const;
  /// Where it was, or else beside the study.
  fs::path index_of(Index arm, Index seed) const;

  fs::path packet_in(const fs::path& folder, Index rater) const;
  /// Leaves the rater's packet as it is if it is there already. A new one starts with the answers
  /// that have been imported.
  fs::path write_packet(const fs::path& folder, Index rater) const;
  /// The same packet as a web page, which replaces an earlier page of this study.
  fs::path write_page(const fs::path& folder, Index rater) const;

  /// Takes a packet, or the answers that its web page gave back. With `merge`, a copy that has
  /// diverged is taken too, and its answers count where both have one.
  Imported import(const fs::path& packet, bool merge = false);
  /// Each returns false if it has been done already.
  bool lock();
  bool unblind();

 private:
  void read(const Json& entry, const fs::path& path);
  void read_ratings(const Json& entry, const fs::path& path);
  void happen(const Json& event);
  PacketCover cover_for(Index rater) const;
  std::vector<const Item*> items_for(Index rater) const;
  std::vector<Answer> history_of(Index rater) const;
  Index rater_of(const fs::path& file, const PacketCover& cover) const;
  Imported take(const fs::path& file, Index rater, const std::vector<LinkedAnswer>& history,
                bool merge);

  std::string id_;
  std::string key_hash_;
  std::string created_;
  std::string locked_;
  std::string unblinded_;
  std::string plan_hash_;
  CorpusRecord corpus_;
  std::vector<std::string> warnings_;
  Plan plan_;
  Key key_;
  std::vector<Item> items_;
  std::vector<std::vector<Index>> readers_;
  std::map<std::string, Index> places_;
  std::vector<Rating> ratings_;
  bool is_whole_ = true;
  Journal journal_;  // last: reading it fills the rest
};

}  // namespace residua::study
