#include "engine/core/text_decoder.h"

#include <algorithm>
#include <span>

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

namespace residua {
namespace {

constexpr const char* kWindows = "windows-1252";

// ICU gives any bytes a little confidence of being UTF-16, and English in UTF-8 often more of being
// Latin-1 than of being UTF-8. So its best match is not taken, but its Unicode one.
const char* encoding_of(std::string_view sample, bool is_start) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), sample.data(), static_cast<int>(sample.size()), &status);
  int count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  const auto is_likely = [&](std::string_view name, int least_confidence) {
    return std::ranges::any_of(std::span(matches, count), [&](const UCharsetMatch* match) {
      return ucsdet_getName(match, &status) == name &&
             ucsdet_getConfidence(match, &status) >= least_confidence;
    });
  };
  // UTF-16 shows from the first bytes on, or not at all.
  for (const char* name : {"UTF-16LE", "UTF-16BE"}) {
    if (is_start && is_likely(name, 30)) return name;
  }
  return is_likely("UTF-8", 1) ? "UTF-8" : kWindows;
}

void count_and_replace(const void* counter, UConverterToUnicodeArgs* arguments, const char* bytes,
                       int length, UConverterCallbackReason reason, UErrorCode* status) {
  if (reason <= UCNV_IRREGULAR) ++*static_cast<Index*>(const_cast<void*>(counter));
  UCNV_TO_U_CALLBACK_SUBSTITUTE(nullptr, arguments, bytes, length, reason, status);
}

}  // namespace

std::string TextDecoder::decode(std::string_view bytes, bool at_end) {
  UErrorCode status = U_ZERO_ERROR;
  const bool is_start = !std::exchange(has_begun_, true);
  if (!converter_) {
    const auto first = static_cast<std::size_t>(
        std::ranges::find_if(bytes, [](char c) { return c == 0 || (c & 0x80) != 0; }) -
        bytes.begin());
    if (first == bytes.size()) return std::string(bytes);
    const char* name =
        encoding_of(bytes.substr(first - first % 2, kSampleBytes), is_start && first < 2);
    encoding_ = name;
    converter_ = {ucnv_open(name, &status), ucnv_close};
    ucnv_setToUCallBack(converter_.get(), count_and_replace, &replaced_, nullptr, nullptr, &status);
  }
  // A few bytes of the block before may be waiting in the converter.
  std::u16string units(bytes.size() + 8, u'\0');
  char16_t* out = units.data();
  const char* in = bytes.data();
  ucnv_toUnicode(converter_.get(), &out, out + units.size(), &in, in + bytes.size(), nullptr,
                 static_cast<UBool>(at_end), &status);
  expect(U_SUCCESS(status) != 0, "ICU converts UTF-8, UTF-16 and Windows-1252");
  const char16_t* begin = units.data() + (is_start && units[0] == u'\uFEFF' ? 1 : 0);
  std::string text;
  return icu::UnicodeString(0, begin, static_cast<int>(out - begin)).toUTF8String(text);
}

bool TextDecoder::is_windows_1252() const { return encoding_ == kWindows; }

std::string read_text_file(const fs::path& path, Index limit) {
  TextDecoder decoder;
  std::string text = decoder.decode(read_file(path, limit), true);
  if (decoder.replaced() == 0) return text;
  throw Error(path, "some of its bytes are no characters, so it is damaged or is not text",
              "Use another copy, or save it again as UTF-8");
}

}  // namespace residua
