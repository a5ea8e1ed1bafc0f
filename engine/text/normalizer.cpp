#include "engine/text/normalizer.h"

#include <cstdlib>
#include <map>
#include <memory>

#include <utf8proc.h>

#include "engine/core/strings.h"
#include "engine/text/pattern.h"

namespace residua {
namespace {

std::string normal_form(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  if (length < 0) throw std::bad_alloc();
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  return {bytes, bytes + length};
}

// Normalises each grapheme by itself, which keeps offsets exact to the grapheme.
PieceBuilder by_grapheme(Piece run, int options) {
  PieceBuilder out;
  const auto add = [&](Piece grapheme) {
    const std::string normal = normal_form(grapheme.text, options);
    normal == grapheme.text ? out.append(grapheme) : out.append(normal, grapheme.origin());
  };
  std::size_t begin = 0;
  utf8proc_int32_t previous = 0;
  utf8proc_int32_t state = 0;
  for (std::size_t at = 0; at < run.size();) {
    const CodePoint point = first_code_point(run.text.substr(at));
    const auto value = static_cast<utf8proc_int32_t>(point.value);
    if (at > 0 && utf8proc_grapheme_break_stateful(previous, value, &state)) {
      add(run.slice(begin, at));
      begin = at;
    }
    previous = value;
    at += point.length;
  }
  add(run.slice(begin, run.size()));
  return out;
}

// ASCII never changes, and never joins what stands before it. So only the runs of other characters
// need work, each with the one character before it.
PieceBuilder normalize_unicode(Piece piece, int options) {
  const auto is_ascii = [&](std::size_t at) { return (piece.text[at] & 0x80) == 0; };
  PieceBuilder out;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < piece.size(); ++at) {
    if (is_ascii(at)) continue;
    const std::size_t begin = at > 0 ? at - 1 : 0;
    while (at < piece.size() && !is_ascii(at)) ++at;
    const Piece run = piece.slice(begin, at);
    const std::string normal = normal_form(run.text, options);
    if (normal == run.text) continue;
    out.append(piece.slice(copied, begin));
    const PieceBuilder fine = by_grapheme(run, options);
    fine.piece().text == normal ? out.append(fine.piece()) : out.append(normal, run.origin());
    copied = at;
  }
  out.append(piece.slice(copied, piece.size()));
  return out;
}

std::string inserted_text(JsonReader& step, const char* key) {
  std::string text = step.text(key);
  if (text.size() > kMaxInsertedBytes) {
    throw step.invalid(key, "at most " + counted(kMaxInsertedBytes, "byte"));
  }
  return text;
}

}  // namespace

void Normalizer::add(JsonReader step) {
  static const std::map<std::string, int> forms{{"NFC", UTF8PROC_COMPOSE},
                                                {"NFD", UTF8PROC_DECOMPOSE},
                                                {"NFKC", UTF8PROC_COMPOSE | UTF8PROC_COMPAT},
                                                {"NFKD", UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT}};
  const std::string type = step.text("type");
  if (steps_.size() == kMaxSteps) {
    throw step.invalid("type", "among the first " + counted(kMaxSteps, "step"));
  }
  if (type == "Sequence") {
    for (const JsonReader& part : step.sections("normalizers")) add(part);
  } else if (forms.contains(type)) {
    steps_.emplace_back(
        [options = forms.at(type)](Piece piece) { return normalize_unicode(piece, options); });
  } else if (type == "Prepend") {
    steps_.emplace_back([prefix = inserted_text(step, "prepend")](Piece piece) {
      return PieceBuilder::prefixed(prefix, piece);
    });
  } else if (type == "Replace") {
    steps_.emplace_back([pattern = Pattern::read(step), content = inserted_text(step, "content")](
                            Piece piece) { return pattern.replace(piece, content); });
  } else {
    throw step.unsupported("type", "NFC, NFD, NFKC, NFKD, Prepend, Replace and Sequence");
  }
}

PieceBuilder Normalizer::apply(Piece piece) const {
  // NFKD's worst is 11 times. Steps that feed on each other could grow without end.
  const std::size_t limit = 16 * piece.size() + kMaxSteps * kMaxInsertedBytes;
  PieceBuilder out;
  out.append(piece);
  for (const auto& step : steps_) {
    if (out.piece().size() > 0) out = step(out.piece());
    if (out.piece().size() <= limit) continue;
    throw Error("The tokenizer's normalizer makes the text over 16 times as long",
                "Use the tokenizer that came with the model");
  }
  return out;
}

}  // namespace residua
