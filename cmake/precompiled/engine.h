#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <complex>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

// In an unoptimised build, fmt asks GCC to optimise its own code. A precompiled header would leave
// __OPTIMIZE__ defined after that, and the intrinsics that Eigen uses would not compile.
// Older versions of fmt heed the first of these, and newer ones the second.
#define FMT_GCC_PRAGMA(text)
#define FMT_USE_OPTIMIZE_PRAGMA 0
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace residua::precompiled {

/// Never called. The templates that it uses are instantiated here, and not again in each source.
inline std::string instantiate_common_templates(const std::string& text) {
  using Json = nlohmann::json;
  Json json = Json::parse(text);
  json["list"].push_back({{"text", text}, {"literal", ""}, {"real", 1.0}, {"single", 1.0F}});
  json[text] = {true, 1, std::int64_t{1}, std::size_t{1}, std::vector<float>{}, Json::array()};
  auto texts = json.at(text).get<std::vector<std::string>>();
  for (const auto& item : json.items()) texts.push_back(item.key());
  std::ranges::sort(texts);
  auto numbers = json.get<std::vector<std::int64_t>>();
  std::ranges::sort(numbers);
  json = {numbers, texts, std::ranges::count(numbers, 0), std::ranges::find(texts, text)->size()};
  return fmt::format("{} {} {} {}", json.dump(), json.value("real", 1.0), json.get<std::int64_t>(),
                     std::filesystem::path(text).string());
}

}  // namespace residua::precompiled
