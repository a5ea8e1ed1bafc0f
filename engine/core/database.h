#pragma once

#include <memory>

#include "engine/core/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace residua {

/// Bytes to store as a BLOB, and not as text.
struct Blob {
  std::string_view bytes;
};

/// What tells one of Residua's SQLite files from another, in the file's header.
struct DatabaseFormat {
  const char* name;  ///< "neuron index"
  std::int32_t application_id;
  Index version;                 ///< That of new files. Those of every earlier version open too.
  bool is_written_once = false;  ///< Then it needs no locks.
};

class Database;

class Statement {
 public:
  Statement(const Database& database, const char* sql);

  /// Starts again with these values, which it copies.
  template <class... Values>
  Statement& with(const Values&... values) {
    reset();
    [[maybe_unused]] int column = 0;
    (bind(++column, values), ...);
    return *this;
  }

  /// Whether there is another row.
  bool step();
  Index integer(int column) const;
  /// NaN for a null.
  double real(int column) const;
  /// Text or a BLOB, until the next step.
  std::string_view bytes(int column) const;

 private:
  void reset();
  void bind(int column, Index value);
  void bind(int column, double value);
  void bind(int column, std::string_view text);
  void bind(int column, Blob blob);

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// One SQLite file. Any thread may use it, each with statements of its own. Failures are `Error`s.
/// Its SQL has the function `checksum(value, ...)`, a CRC-32 of the values with their types and
/// lengths.
class Database {
 public:
  /// Throws unless the file is of this format, and no newer. With a `schema` it is writable, and is
  /// made if it is missing or empty.
  Database(fs::path path, const DatabaseFormat& format, const char* schema = nullptr);

  /// By its header alone.
  static bool is_of(const fs::path& path, const DatabaseFormat& format);

  const fs::path& path() const { return path_; }
  /// The file's own format.
  Index version() const { return number("PRAGMA user_version"); }
  void execute(const std::string& sql) const;
  Error damaged(const std::string& why) const;

 private:
  friend class Statement;

  void check(int status) const;
  Index number(const char* sql) const;

  fs::path path_;
  DatabaseFormat format_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace residua
