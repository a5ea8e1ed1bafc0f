#include "engine/core/database.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <zlib.h>

namespace residua {
namespace {

void checksum(sqlite3_context* call, int count, sqlite3_value** values) {
  uLong sum = 0;
  const auto add = [&](const void* bytes, std::size_t size) {
    if (size > 0) sum = crc32_z(sum, static_cast<const Bytef*>(bytes), size);
  };
  for (sqlite3_value* value : std::span(values, count)) {
    const Index type = sqlite3_value_type(value);
    // SQLite may store a real number as an integer, and so lose the sign of a zero.
    const Index head = type == SQLITE_INTEGER ? sqlite3_value_int64(value)
                       : type == SQLITE_FLOAT
                           ? std::bit_cast<Index>(sqlite3_value_double(value) + 0.0)
                           : sqlite3_value_bytes(value);
    const std::array both{type, head};
    add(both.data(), sizeof both);
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) add(sqlite3_value_blob(value), head);
  }
  sqlite3_result_int64(call, static_cast<Index>(sum));
}

// Which of SQLite's ways of locking to use; null for its usual one.
const char* locking_for(const fs::path& path, const DatabaseFormat& format) {
  if (format.is_written_once) return "unix-none";
  struct flock probe{.l_type = F_RDLCK};
  return fcntl(File(path, O_RDONLY).descriptor(), F_GETLK, &probe) == 0 ? nullptr : "unix-dotfile";
}

}  // namespace

Statement::Statement(const Database& database, const char* sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* made = nullptr;
  database.check(sqlite3_prepare_v2(database.handle_.get(), sql, -1, &made, nullptr));
  handle_.reset(made);
}

bool Statement::step() {
  const int status = sqlite3_step(handle_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
  return status == SQLITE_ROW;
}

Index Statement::integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }

double Statement::real(int column) const {
  return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL
             ? NAN
             : sqlite3_column_double(handle_.get(), column);
}

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {data == nullptr ? "" : data,
          static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Statement::reset() { sqlite3_reset(handle_.get()); }

void Statement::bind(int column, Index value) {
  database_.check(sqlite3_bind_int64(handle_.get(), column, value));
}

void Statement::bind(int column, double value) {
  database_.check(sqlite3_bind_double(handle_.get(), column, value));
}

// NOLINTBEGIN(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast.
void Statement::bind(int column, std::string_view text) {
  database_.check(sqlite3_bind_text64(handle_.get(), column, text.empty() ? "" : text.data(),
                                      text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int column, Blob blob) {
  database_.check(sqlite3_bind_blob64(handle_.get(), column,
                                      blob.bytes.empty() ? "" : blob.bytes.data(),
                                      blob.bytes.size(), SQLITE_TRANSIENT));
}
// NOLINTEND(performance-no-int-to-ptr)

Database::Database(fs::path path, const DatabaseFormat& format, const char* schema)
    : path_(std::move(path)), format_(format), handle_(nullptr, sqlite3_close_v2) {
  // The system's own reason, such as a missing file, is plainer than SQLite's.
  const bool is_new =
      File(path_, schema != nullptr ? O_RDWR | O_CREAT : O_RDONLY).stamp().size == 0;
  if (!(is_new && schema != nullptr) && !is_of(path_, format))
    throw Error(path_, fmt::format("it is not a Residua {}", format.name), "Check the file's name");
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(
      fs::absolute(path_).c_str(), &opened,
      SQLITE_OPEN_FULLMUTEX | (schema != nullptr ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY),
      locking_for(path_, format));
  handle_.reset(opened);
  check(status);
  sqlite3_busy_timeout(opened, 3000);
  check(sqlite3_create_function(opened, "checksum", -1, SQLITE_UTF8, nullptr, checksum, nullptr,
                                nullptr));
  // A file from elsewhere must not run its own queries.
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                            SQLITE_DBCONFIG_TRUSTED_SCHEMA})
    sqlite3_db_config(opened, feature, 0, nullptr);
  // Nobody sees such a file until it is whole.
  if (schema != nullptr && format.is_written_once)
    execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;");
  if (schema != nullptr && version() == 0) {
    execute(fmt::format(
        "BEGIN IMMEDIATE; PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT;",
        format.application_id, format.version, schema));
  }
  if (const Index found = version(); found < 1 || found > format.version) {
    throw Error(path_,
                fmt::format("it is a {} of format {}, and this Residua reads format {}",
                            format.name, found, format.version),
                "Use a newer Residua");
  }
}

bool Database::is_of(const fs::path& path, const DatabaseFormat& format) {
  std::array<char, 72> header{};
  if (!is_file(path) ||
      File(path, O_RDONLY).read(header.data(), header.size()) < std::ssize(header))
    return false;
  std::uint32_t id = 0;
  for (int i = 68; i < 72; ++i) id = id << 8 | static_cast<unsigned char>(header[i]);
  return std::string_view(header.data(), 15) == "SQLite format 3" &&
         id == static_cast<std::uint32_t>(format.application_id);
}

void Database::execute(const std::string& sql) const {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Index Database::number(const char* sql) const {
  Statement query(*this, sql);
  return query.step() ? query.integer(0) : 0;
}

Error Database::damaged(const std::string& why) const {
  return {path_, fmt::format("this {} is damaged ({})", format_.name, why),
          "Use another copy, or make it again"};
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  const std::string why = sqlite3_errmsg(handle_.get());
  if (status == SQLITE_FULL)
    throw Error(path_, "the disk is full", "Free some space, and try again");
  if (status == SQLITE_BUSY)
    throw Error(path_, "another program is holding it", "Close that program, and try again");
  if (status == SQLITE_IOERR || status == SQLITE_READONLY || status == SQLITE_CANTOPEN) {
    const int cause = sqlite3_system_errno(handle_.get());
    throw Error(
        path_,
        fmt::format("it cannot be read or written ({})", cause != 0 ? std::strerror(cause) : why),
        "Check the disk's free space and the folder's permissions");
  }
  throw damaged(why);
}

}  // namespace residua
