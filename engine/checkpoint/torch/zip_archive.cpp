#include "engine/checkpoint/torch/zip_archive.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <zip.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua::torch {

// libzip does not say where an entry's data lies, and we want it in place. So libzip reads through
// this source, which shows where its last read was.
struct ZipArchive::Cursor {
  std::string_view bytes;
  std::size_t position = 0;
  std::size_t last_read = 0;
  zip_error_t error{};
};

namespace {

zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
  auto& cursor = *static_cast<ZipArchive::Cursor*>(state);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ: {
      const std::size_t count =
          cursor.bytes.copy(static_cast<char*>(data), length, cursor.position);
      cursor.last_read = cursor.position;
      cursor.position += count;
      return static_cast<zip_int64_t>(count);
    }
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t position = zip_source_seek_compute_offset(
          cursor.position, cursor.bytes.size(), data, length, &cursor.error);
      if (position < 0) return -1;
      cursor.position = position;
      return 0;
    }
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(cursor.position);
    case ZIP_SOURCE_STAT: {
      auto* status = static_cast<zip_stat_t*>(data);
      zip_stat_init(status);
      status->size = cursor.bytes.size();
      status->valid = ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&cursor.error, data, length);
    default:
      return 0;
  }
}

Error damaged(const std::string& source, const std::string& why) {
  return {source, "the zip archive is truncated or damaged (" + why + ")",
          "Download or copy it again"};
}

}  // namespace

ZipArchive::ZipArchive(std::string_view bytes, std::string source)
    : source_(std::move(source)), cursor_(std::make_unique<Cursor>(Cursor{bytes})) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* input = zip_source_function_create(serve, cursor_.get(), &error);
  if (input != nullptr) archive_ = zip_open_from_source(input, ZIP_RDONLY, &error);
  const std::string why = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive_ != nullptr) return;
  zip_source_free(input);
  throw damaged(source_, why);
}

ZipArchive::~ZipArchive() { zip_discard(archive_); }

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_, 0); ++i) {
    if (const char* name = zip_get_name(archive_, i, 0)) names.emplace_back(name);
  }
  return names;
}

std::optional<ZipArchive::Entry> ZipArchive::read(const std::string& name) {
  zip_stat_t status;
  if (zip_stat(archive_, name.c_str(), 0, &status) != 0) return std::nullopt;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(archive_, status.index, 0), zip_fclose);
  if (!file) throw damaged(source_, zip_strerror(archive_));
  const auto cut_short = [&] { return damaged(source_, "'" + excerpt(name) + "' is cut short"); };
  if (status.size == 0) return Entry{cursor_->bytes.substr(0, 0)};

  if (status.comp_method == ZIP_CM_STORE) {
    char first = 0;
    if (zip_fread(file.get(), &first, 1) != 1) throw cut_short();
    const std::string_view bytes = cursor_->bytes.substr(cursor_->last_read, status.size);
    if (bytes.size() != status.size || bytes.front() != first) throw cut_short();
    return Entry{bytes};
  }
  // Deflate shrinks by 1,032 times at most, so a larger size is a false one.
  if (status.size / 1032 > cursor_->bytes.size()) throw cut_short();
  if (static_cast<Index>(status.size) > available_memory()) {
    throw Error(source_, "unpacking it needs more memory than is free",
                "Save the model again with torch.save, which does not compress");
  }
  auto inflated = std::make_shared<std::string>(status.size, '\0');
  char past_end = 0;
  // The read past the end is what checks the CRC.
  if (zip_fread(file.get(), inflated->data(), status.size) != std::ssize(*inflated) ||
      zip_fread(file.get(), &past_end, 1) != 0) {
    throw damaged(source_, "'" + excerpt(name) + "' does not unpack");
  }
  return Entry{*inflated, inflated};
}

}  // namespace residua::torch
