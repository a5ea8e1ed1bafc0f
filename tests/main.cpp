// Usage: PROGRAM TEST [QT TEST'S ARGUMENTS]. A program that holds one test needs no TEST.

#include <filesystem>
#include <map>
#include <string>

#include <fmt/format.h>

#include "tests/support/registry.h"

namespace {

std::map<std::string, residua::test::TestMain>& tests() {
  static std::map<std::string, residua::test::TestMain> registered;
  return registered;
}

}  // namespace

bool residua::test::register_test(const char* source, TestMain start) noexcept {
  return tests().emplace(std::filesystem::path(source).stem(), start).second;
}

int main(int argc, char** argv) try {
  if (argc > 1 && tests().contains(argv[1])) {
    const auto start = tests().at(argv[1]);
    argv[1] = argv[0];
    return start(argc - 1, argv + 1);
  }
  if (tests().size() == 1) return tests().begin()->second(argc, argv);
  fmt::print(stderr, "Name one of these tests:\n");
  for (const auto& test : tests()) fmt::print(stderr, "  {}\n", test.first);
  return 2;
} catch (const std::exception& error) {
  qCritical("%s", error.what());
  return 1;
}
