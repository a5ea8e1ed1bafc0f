#include "engine/units/index/index_format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "engine/compute/cpu/survey.h"
#include "engine/core/digest.h"
#include "engine/units/scan/windows.h"

namespace residua::index_format {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Index kNarrowIds = 1 << 16;

// Stored ids and samples depend on a space's place in this list, so it never changes.
constexpr std::array<std::string_view, 3> kNumberedSpaces{kNeuronSpace, kAfterLnSpace, kHeadSpace};
constexpr Index kNumbered = kNumberedSpaces.size();

Index number_of(const std::string& space) {
  return std::ranges::find(kNumberedSpaces, space) - kNumberedSpaces.begin();
}

}  // namespace

fs::path update_path_of(const fs::path& index) {
  std::error_code failure;
  const fs::path target = fs::is_symlink(index, failure) ? fs::canonical(index, failure) : index;
  return (failure ? index : target).string() + ".update";
}

Index id_of(const Group& group, const IndexInfo& info) {
  Index number = number_of(group.space);
  if (number == kNumbered) number += &info.space(group.space) - info.spaces.data();
  return (number << 48) + (group.layer << 24);
}

Index first_salt_of(const Group& group, Index size) {
  const Index number = number_of(group.space);
  if (number < kNumbered) return (kNumbered * group.layer + number) * size;
  std::uint64_t hash = 0;
  for (const char c : group.space) hash = mixed(hash, static_cast<unsigned char>(c));
  return static_cast<Index>(hash >> 34) + group.layer * size;
}

std::string identity_of(std::string_view info, std::string_view ones, std::string_view done) {
  Digest digest(Digest::Kind::Sha256);
  for (const std::string_view part : {info, ones, done}) digest.add(part);
  return digest.finish();
}

void append_number(std::string& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

Index take_number(std::string_view& bytes, const Database& database) {
  Index number = 0;
  for (int shift = 0; shift < 56 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= Index{byte & 0x7F} << shift;
    if (byte < 0x80) return number;
  }
  throw database.damaged("a number cannot be read");
}

std::string pack_counts(std::span<const Index> counts) {
  const Index first =
      std::ranges::find_if(counts, [](Index count) { return count > 0; }) - counts.begin();
  Index end = std::ssize(counts);
  while (end > first && counts[end - 1] == 0) --end;
  std::string bytes;
  append_number(bytes, first);
  for (Index bin = first; bin < end; ++bin) append_number(bytes, counts[bin]);
  return bytes;
}

std::vector<Index> counts_in(std::string_view bytes, const Database& database) {
  std::vector<Index> counts(levels::kBins);
  for (Index bin = take_number(bytes, database); !bytes.empty(); ++bin) {
    if (bin >= levels::kBins) throw database.damaged("a histogram cannot be read");
    counts[bin] = take_number(bytes, database);
  }
  return counts;
}

// The rounding is a thousandth of a sketch's own error.
std::string pack_sketch(std::span<const float> sketch) {
  const Index units = std::ssize(sketch) / kSketchRows;
  const Index rounded = (kSketchRows - 1) * units;
  std::vector<float> steps(units);
  for (Index first = 0; first < rounded; first += units) {
    for (Index unit = 0; unit < units; ++unit)
      steps[unit] = std::max(steps[unit], std::abs(sketch[first + unit]));
  }
  for (float& step : steps) step = step > 1e-30F ? step / 32767 : 1;
  std::vector<float> row(units);
  std::vector<std::int16_t> counts(rounded);
  for (Index first = 0; first < rounded; first += units) {
    std::ranges::transform(sketch.subspan(first, units), steps, row.begin(), std::divides());
    cpu::round_to_steps(row, 1, 0, &counts[first]);
  }
  steps.insert(steps.end(), sketch.begin() + rounded, sketch.end());
  return std::string(blob_of(steps).bytes).append(blob_of(counts).bytes);
}

std::vector<float> sketch_in(std::string_view bytes, Index units, const Database& database) {
  const Index rounded = (kSketchRows - 1) * units;
  if (std::ssize(bytes) != 8 * units + 2 * rounded)
    throw database.damaged("a sketch cannot be read");
  const std::vector<float> exact = numbers_in<float>(bytes.substr(0, 8 * units));
  const std::vector<std::int16_t> counts = numbers_in<std::int16_t>(bytes.substr(8 * units));
  std::vector<float> sketch(kSketchRows * units);
  for (Index first = 0; first < rounded; first += units) {
    for (Index unit = 0; unit < units; ++unit) {
      const std::int16_t count = counts[first + unit];
      sketch[first + unit] =
          count == cpu::kNotANumber ? NAN : exact[unit] * static_cast<float>(count);
    }
  }
  std::copy(exact.begin() + units, exact.end(), sketch.begin() + rounded);
  return sketch;
}

std::string pack_ids(std::span<const TokenId> ids, Index d_vocab) {
  return d_vocab <= kNarrowIds
             ? std::string(blob_of(std::vector<std::uint16_t>(ids.begin(), ids.end())).bytes)
             : std::string(blob_of(std::vector<TokenId>(ids.begin(), ids.end())).bytes);
}

std::vector<TokenId> ids_in(std::string_view bytes, Index d_vocab, const Database& database) {
  std::vector<TokenId> ids;
  if (d_vocab <= kNarrowIds) {
    const std::vector<std::uint16_t> narrow = numbers_in<std::uint16_t>(bytes);
    ids.assign(narrow.begin(), narrow.end());
  } else {
    ids = numbers_in<TokenId>(bytes);
  }
  if (std::ranges::any_of(ids, [&](TokenId id) { return id < 0 || id >= d_vocab; }))
    throw database.damaged("a token is out of range");
  return ids;
}

}  // namespace residua::index_format
