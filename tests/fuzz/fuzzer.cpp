#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const reader = std::getenv("RESIDUA_FUZZ_READER");
  residua::test::exercise(reader != nullptr ? reader : "weights",
                          {reinterpret_cast<const char*>(data), size});
  return 0;
}
