#pragma once

#include <functional>
#include <span>

#include "engine/core/files.h"
#include "engine/core/json.h"

namespace residua::study {

struct JournalFormat {
  const char* name;  ///< "packet"
  Index version;     ///< That of new files. Those of every earlier version open too.
};

/// Where an entry stands. Its check covers it and all before it, so it names a whole history.
struct Link {
  std::string check;
  std::string after;
};

/// A file of JSON lines that only grows. A line that a crash cut short is passed over, and any
/// other change is noticed.
class Journal {
 public:
  enum class Access { Read, Append };
  using Reader = std::function<void(const Json& entry, const Link& link)>;

  /// To append, it holds the file against other writers for as long as it lives. If `read` finds an
  /// entry of the wrong shape, the file is reported as damaged.
  Journal(const fs::path& path, const JournalFormat& format, Access access, const Reader& read);
  /// Atomically, and never in place of another file.
  static void create(const fs::path& path, const JournalFormat& format,
                     std::span<const Json> entries);
  /// Those that the entries would have in a new file.
  static std::vector<Link> links_of(const JournalFormat& format, std::span<const Json> entries);
  /// By its first line alone. False if it cannot be read.
  static bool is_of(const fs::path& path, const JournalFormat& format);

  /// On disk when it returns. If it throws, the file is as it was.
  void append(std::span<const Json> entries);

  const fs::path& path() const { return file_.path(); }
  /// Whether the file ended in part of a line.
  bool is_torn() const { return torn_; }
  Error damaged(const std::string& why) const;

 private:
  void hold();
  void check_header(std::string_view line) const;

  File file_;
  JournalFormat format_;
  std::string head_;
  Index size_ = 0;  // of the whole entries
  bool torn_ = false;
  bool lacks_newline_ = false;
};

/// "2026-01-31T09:30:00Z"
std::string time_now();

}  // namespace residua::study
