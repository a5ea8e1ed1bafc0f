#include "engine/core/digest.h"

#include <array>

#include <fmt/format.h>
#include <openssl/evp.h>

#include "engine/core/error.h"

namespace residua {

Digest::Digest(Kind kind) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* algorithm = kind == Kind::Sha1 ? EVP_sha1() : EVP_sha256();
  expect(context_ && EVP_DigestInit_ex(context_.get(), algorithm, nullptr) == 1,
         "OpenSSL offers SHA-1 and SHA-256");
}

void Digest::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string Digest::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned length = 0;
  EVP_DigestFinal_ex(context_.get(), bytes.data(), &length);
  std::string hex;
  for (unsigned at = 0; at < length; ++at) hex += fmt::format("{:02x}", bytes[at]);
  return hex;
}

std::string sha256(std::string_view bytes) {
  Digest digest(Digest::Kind::Sha256);
  digest.add(bytes);
  return digest.finish();
}

bool is_hex(std::string_view text, std::size_t length) {
  return text.size() == length && text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace residua
