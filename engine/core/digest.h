#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace residua {

class Digest {
 public:
  enum class Kind { Sha1, Sha256 };

  explicit Digest(Kind kind);
  void add(std::string_view bytes);
  /// Lower-case hexadecimal. Ends the digest.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);

/// True for exactly `length` lower-case hexadecimal digits.
bool is_hex(std::string_view text, std::size_t length);

}  // namespace residua
