#include "engine/corpus/decompressor.h"

namespace residua {

std::optional<Decompressor::Kind> Decompressor::kind_of(std::string_view start) {
  // pzstd and seekable archives begin with a frame that is only to be skipped.
  const bool skippable =
      start.size() >= 4 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2A\x4D\x18";
  if (start.starts_with("\x28\xB5\x2F\xFD") || skippable) return Kind::Zstd;
  return start.starts_with("\x1F\x8B") ? std::optional(Kind::Gzip) : std::nullopt;
}

Decompressor::Decompressor(Kind kind) {
  if (kind == Kind::Zstd) {
    zstd_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!zstd_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(zstd_.get(), ZSTD_d_windowLogMax, 31);
    return;
  }
  gzip_ = {new z_stream{}, [](z_stream* stream) {
             inflateEnd(stream);
             delete stream;
           }};
  if (inflateInit2(gzip_.get(), 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

bool Decompressor::unpack(std::string_view& input, std::size_t room, std::string& out) {
  const std::size_t had = out.size();
  out.resize(had + room);
  if (zstd_) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{out.data() + had, room, 0};
    const std::size_t status = ZSTD_decompressStream(zstd_.get(), &to, &from);
    is_between_frames_ = status == 0;
    input.remove_prefix(from.pos);
    out.resize(had + to.pos);
    return ZSTD_isError(status) == 0;
  }
  gzip_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  gzip_->avail_in = input.size();
  gzip_->next_out = reinterpret_cast<Bytef*>(out.data() + had);
  gzip_->avail_out = room;
  const int status = inflate(gzip_.get(), Z_NO_FLUSH);
  is_between_frames_ = status == Z_STREAM_END;
  input.remove_prefix(input.size() - gzip_->avail_in);
  out.erase(out.size() - gzip_->avail_out);
  if (is_between_frames_) inflateReset(gzip_.get());
  return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
}

}  // namespace residua
