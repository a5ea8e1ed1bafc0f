#include "engine/units/index/stored_examples.h"

#include <cmath>
#include <cstring>

#include <zstd.h>

#include "engine/units/index/index_format.h"

namespace residua::index_format {
namespace {

// It follows three numbers: the window, the position, and the centre with a flag for having a
// level.
struct Tail {
  float value;
  std::uint8_t before;
  std::uint8_t after;
  std::uint16_t scale_bits;
};

// Followed by its activations.
struct OldExample {
  Index window;
  std::uint64_t key;
  TokenId token;
  std::int32_t position;
  std::int16_t level;
  std::uint8_t before;
  std::uint8_t after;
};

constexpr std::size_t kOldBytes = offsetof(OldExample, after) + 1;

// The low bytes are noise, so only the high ones are compressed.
std::string pack_steps(std::span<const std::int16_t> steps) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> kContext = [] {
    ZSTD_CCtx* const context = ZSTD_createCCtx();
    if (context == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
    // Short repeats are chance, and cost more to name than to spell.
    ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7);
    return std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)>(context, ZSTD_freeCCtx);
  }();
  const std::size_t count = steps.size();
  std::string high(count, '\0');
  std::string bytes(count + ZSTD_compressBound(count), '\0');
  for (std::size_t i = 0; i < count; ++i) {
    bytes[i] = static_cast<char>(steps[i]);
    high[i] = static_cast<char>(steps[i] >> 8);
  }
  const std::size_t size =
      ZSTD_compress2(kContext.get(), &bytes[count], bytes.size() - count, high.data(), count);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  return bytes.substr(0, count + size);
}

std::vector<std::int16_t> steps_in(std::string_view bytes, std::size_t count,
                                   const Database& database) {
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string high(std::min(count, bytes.size()), '\0');
  if (!kContext) throw std::bad_alloc();
  if (bytes.size() <= count || ZSTD_decompressDCtx(kContext.get(), high.data(), count,
                                                   &bytes[count], bytes.size() - count) != count)
    throw database.damaged("an example's activations cannot be read");
  std::vector<std::int16_t> steps(count);
  for (std::size_t i = 0; i < count; ++i)
    steps[i] = static_cast<std::int16_t>(static_cast<unsigned char>(high[i]) << 8 |
                                         static_cast<unsigned char>(bytes[i]));
  return steps;
}

std::vector<FullExample> headers_in(std::string_view bytes, const Database& database) {
  std::vector<FullExample> examples;
  while (!bytes.empty()) {
    const Index window = take_number(bytes, database);
    const Index position = take_number(bytes, database);
    const Index flagged_centre = take_number(bytes, database);
    Tail tail{};
    if (bytes.copy(reinterpret_cast<char*>(&tail), sizeof tail) < sizeof tail ||
        position < tail.before || position > 1 << 20)
      throw database.damaged("an example cannot be read");
    bytes.remove_prefix(sizeof tail);
    const int level =
        flagged_centre % 2 == 0 ? 0 : (tail.value > 0 ? 1 : -1) * levels::level_of(tail.value);
    examples.push_back({{.window = window,
                         .value = tail.value,
                         .position = static_cast<std::int32_t>(position),
                         .level = static_cast<std::int16_t>(level),
                         .before = tail.before,
                         .after = tail.after,
                         .scale_bits = tail.scale_bits,
                         .centre = static_cast<std::int16_t>(flagged_centre / 2)}});
  }
  return examples;
}

}  // namespace

PackedExamples pack_examples(const UnitRecord& record, bool only_unsaved,
                             const std::function<Index(Index)>& reference_of) {
  std::vector<std::int16_t> steps;
  steps.reserve(4096);
  const auto pack = [&](const std::vector<Example>& examples) {
    std::string bytes;
    bytes.reserve(12 * examples.size());
    for (const Example& each : examples) {
      if (only_unsaved && each.is_saved) continue;
      append_number(bytes, reference_of(each.window));
      append_number(bytes, each.position);
      append_number(bytes, 2 * static_cast<std::uint16_t>(each.centre) + (each.level != 0 ? 1 : 0));
      const Tail tail{each.value, each.before, each.after, each.scale_bits};
      bytes.append(reinterpret_cast<const char*>(&tail), sizeof tail);
      const auto own = record.steps_of(each);
      steps.insert(steps.end(), own.begin(), own.end());
    }
    return bytes;
  };
  return {pack(record.strongest()), pack(record.samples()), pack_steps(steps)};
}

UnitExamples examples_in(const PackedExamples& packed, const Database& database) {
  UnitExamples all{headers_in(packed.strongest, database), headers_in(packed.samples, database)};
  Index count = 0;
  for (const auto* some : {&all.strongest, &all.samples}) {
    for (const Example& each : *some) count += each.count();
  }
  const std::vector<std::int16_t> steps = steps_in(packed.activations, count, database);
  std::span<const std::int16_t> left = steps;
  for (auto* some : {&all.strongest, &all.samples}) {
    for (FullExample& each : *some) {
      each.activations = activations_of(each, left.first(each.count()));
      left = left.subspan(each.count());
    }
  }
  return all;
}

std::vector<FullExample> old_examples_in(std::string_view bytes, const Database& database) {
  std::vector<FullExample> examples;
  while (!bytes.empty()) {
    OldExample stored{};
    std::memcpy(&stored, bytes.data(), std::min(kOldBytes, bytes.size()));
    const std::size_t size = (stored.before + stored.after + 1) * sizeof(float);
    if (bytes.size() < kOldBytes + size || stored.position < stored.before ||
        std::abs(stored.level) > levels::level_of(INFINITY))
      throw database.damaged("an example cannot be read");
    std::vector<float> values = numbers_in<float>(bytes.substr(kOldBytes, size));
    examples.push_back({{stored.window, stored.key, values[stored.before], stored.token,
                         stored.position, stored.level, stored.before, stored.after},
                        std::move(values)});
    bytes.remove_prefix(kOldBytes + size);
  }
  return examples;
}

std::vector<Index> old_counts_in(std::string_view bytes, const Database& database) {
  std::vector<Index> counts(levels::kBins);
  for (const std::uint64_t packed : numbers_in<std::uint64_t>(bytes)) {
    if ((packed & 0xFF) >= counts.size()) throw database.damaged("a histogram cannot be read");
    counts[packed & 0xFF] = static_cast<Index>(packed >> 8);
  }
  return counts;
}

}  // namespace residua::index_format
