#include "engine/study/journal.h"

#include <thread>

#include <fcntl.h>
#include <fmt/chrono.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/strings.h"

namespace residua::study {
namespace {

constexpr Index kMaxJournalBytes = 2'000'000'000;
constexpr std::string_view kKindKey = R"({"residua":")";
constexpr std::string_view kBeforeCheck = R"({"check":")";
constexpr std::string_view kBeforeEntry = R"(","entry":)";
constexpr std::size_t kCheckDigits = 16;
constexpr std::size_t kEntryAt = kBeforeCheck.size() + kCheckDigits + kBeforeEntry.size();

std::string check_of(const std::string& before, std::string_view entry) {
  return sha256(before + std::string(entry)).substr(0, kCheckDigits);
}

// Moves `head` on.
std::string line_of(const Json& entry, std::string& head) {
  const std::string text = to_text(entry);
  head = check_of(head, text);
  return fmt::format("{}{}{}{}}}\n", kBeforeCheck, head, kBeforeEntry, text);
}

// Mail programs and editors add byte-order marks and carriage returns.
std::string_view bare(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  return trimmed(line);
}

std::string_view kind_in(std::string_view line) {
  if (!line.starts_with(kKindKey)) return {};
  line.remove_prefix(kKindKey.size());
  return line.substr(0, line.find('"'));
}

File open_journal(const fs::path& path, Journal::Access access) {
  if (access == Journal::Access::Read) return {path, O_RDONLY};
  if (is_file(path) && is_read_only(path)) {
    throw Error(path, "it is read-only, so nothing could be saved in it",
                "Save a copy in a folder of your own, make it writable, and open that");
  }
  return {path, O_RDWR | O_APPEND};
}

}  // namespace

Journal::Journal(const fs::path& path, const JournalFormat& format, Access access,
                 const Reader& read)
    : file_(open_journal(path, access)), format_(format), head_(format.name) {
  std::string start(128, '\0');
  start.resize(file_.read(start.data(), std::ssize(start)));
  check_header(bare(std::string_view(start).substr(0, start.find('\n'))));
  if (access == Access::Append) hold();

  const std::string bytes = read_file(path, kMaxJournalBytes);
  size_ = static_cast<Index>(std::min(bytes.find('\n'), bytes.size() - 1) + 1);
  for (Index number = 2; size_ < std::ssize(bytes); ++number) {
    const std::size_t end = std::min(bytes.find('\n', size_), bytes.size());
    const std::string_view line = trimmed(std::string_view(bytes).substr(size_, end - size_));
    if (!line.empty()) {
      const std::string_view text =
          line.size() > kEntryAt ? line.substr(kEntryAt, line.size() - kEntryAt - 1) : "";
      const Link link{check_of(head_, text), head_};
      if (text.empty() || line.substr(kBeforeCheck.size(), kCheckDigits) != link.check) {
        torn_ = end == bytes.size();
        if (torn_) return;
        throw damaged(fmt::format("line {} is not as it was written", grouped(number)));
      }
      try {
        read(parse_json(text, path), link);
      } catch (const Json::exception&) {
        throw damaged(fmt::format("line {} cannot be understood", grouped(number)));
      }
      head_ = link.check;
    }
    lacks_newline_ = end == bytes.size();
    size_ = static_cast<Index>(std::min(end + 1, bytes.size()));
  }
}

void Journal::check_header(std::string_view line) const {
  const std::string_view kind = kind_in(line);
  if (kind != format_.name) {
    throw Error(path(),
                kind.empty() ? fmt::format("it is not a Residua {}", format_.name)
                             : fmt::format("it is a {}, not a {}", printable(kind), format_.name),
                "Check the file's name");
  }
  const Json header = Json::parse(line, nullptr, false);
  if (!header.is_object() || !header.contains("format_version") ||
      !header["format_version"].is_number_unsigned())
    throw damaged("its first line is cut short or changed");
  if (header["format_version"] < 1 || header["format_version"] > format_.version) {
    throw Error(path(),
                fmt::format("it is a {} of format {}, and this Residua reads format {}",
                            format_.name, header["format_version"].dump(), format_.version),
                "Use a newer Residua");
  }
}

void Journal::hold() {
  // A command holds a file only for a moment.
  for (int tries = 0; flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    // Some network file systems have no locks; `append` still notices another writer.
    if (errno != EWOULDBLOCK) return;
    if (tries == 20) {
      throw Error(path(), fmt::format("this {} is open in another window or program", format_.name),
                  "Go on there, or close it and try again");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void Journal::create(const fs::path& path, const JournalFormat& format,
                     std::span<const Json> entries) {
  const OutputClaim claim(path);
  if (is_file(path) || is_folder(path))
    throw Error(path, "it exists already, and is not overwritten", "Choose another name");
  AtomicFile file(path);
  file.write(
      fmt::format("{}{}\",\"format_version\":{}}}\n", kKindKey, format.name, format.version));
  std::string head = format.name;
  for (const Json& entry : entries) file.write(line_of(entry, head));
  file.commit();
  // Or a power cut could lose the name, and with it all that is appended.
  fsync(File(fs::absolute(path).parent_path(), O_RDONLY).descriptor());
}

std::vector<Link> Journal::links_of(const JournalFormat& format, std::span<const Json> entries) {
  std::vector<Link> links(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    links[i].after = i == 0 ? format.name : links[i - 1].check;
    links[i].check = check_of(links[i].after, to_text(entries[i]));
  }
  return links;
}

bool Journal::is_of(const fs::path& path, const JournalFormat& format) try {
  if (!is_file(path)) return false;
  std::string start(64, '\0');
  start.resize(File(path, O_RDONLY).read(start.data(), std::ssize(start)));
  return kind_in(bare(start)) == format.name;
} catch (const Error&) {
  return false;
}

void Journal::append(std::span<const Json> entries) {
  if (entries.empty()) return;
  const int descriptor = file_.descriptor();
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || status.st_nlink == 0 ||
      (!torn_ && status.st_size != size_)) {
    throw Error(path(), "it has been deleted, replaced or changed since it was opened",
                "Close it, and open it again");
  }
  std::string head = head_;
  std::string lines = lacks_newline_ ? "\n" : "";
  for (const Json& entry : entries) lines += line_of(entry, head);
  try {
    if (torn_ && ftruncate(descriptor, size_) != 0) throw file_error(path(), "be written");
    file_.write(lines);
    if (fdatasync(descriptor) != 0) throw file_error(path(), "be written");
  } catch (const Error&) {
    torn_ = ftruncate(descriptor, size_) != 0;
    throw;
  }
  head_ = head;
  size_ += std::ssize(lines);
  torn_ = lacks_newline_ = false;
}

Error Journal::damaged(const std::string& why) const {
  return {path(), fmt::format("this {} is damaged ({})", format_.name, why),
          "Use another copy. Failing that, keep this one, and try a copy of the lines before the "
          "damage"};
}

std::string time_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

}  // namespace residua::study
