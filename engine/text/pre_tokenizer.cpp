#include "engine/text/pre_tokenizer.h"

#include <map>

#include "engine/core/strings.h"
#include "engine/text/normalizer.h"
#include "engine/text/pattern.h"

namespace residua {
namespace {

using Sink = PreTokenizer::Sink;
using Step = PreTokenizer::Step;

/// What becomes of the text that a pattern matches.
enum class Delimiter { Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous };

bool stay_together(Delimiter behavior, bool left_matches, bool right_matches) {
  switch (behavior) {
    case Delimiter::MergedWithPrevious:
      return !left_matches && right_matches;
    case Delimiter::MergedWithNext:
      return left_matches && !right_matches;
    case Delimiter::Contiguous:
      return left_matches == right_matches;
    default:
      return false;
  }
}

Step splitter(const Pattern& pattern, Delimiter behavior, bool invert = false) {
  return [=](Piece piece, const Sink& emit) {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool last_matches = false;
    const auto flush = [&] {
      const bool removed = behavior == Delimiter::Removed && last_matches;
      if (end > begin && !removed) emit(piece.slice(begin, end));
      begin = end;
    };
    const auto extend = [&](std::size_t to, bool matches) {
      if (to == end) return;
      if (!stay_together(behavior, last_matches, matches)) flush();
      end = to;
      last_matches = matches;
    };
    for (const ByteRange match : pattern.find_all(piece.text)) {
      extend(match.begin, invert);
      extend(match.end, !invert);
    }
    extend(piece.size(), invert);
    flush();
  };
}

Step prefixer(const std::string& prefix, bool only_at_start) {
  return [=](Piece piece, const Sink& emit) {
    if (piece.text.starts_with(prefix) || (only_at_start && piece.origin().begin > 0)) {
      emit(piece);
    } else {
      emit(PieceBuilder::prefixed(prefix, piece).piece());
    }
  };
}

Step read_split(JsonReader& step) {
  static const std::map<std::string, Delimiter> behaviors{
      {"Removed", Delimiter::Removed},
      {"Isolated", Delimiter::Isolated},
      {"MergedWithPrevious", Delimiter::MergedWithPrevious},
      {"MergedWithNext", Delimiter::MergedWithNext},
      {"Contiguous", Delimiter::Contiguous}};
  const auto behavior = behaviors.find(step.text("behavior"));
  if (behavior == behaviors.end()) throw step.unsupported("behavior");
  return splitter(Pattern::read(step), behavior->second, step.flag("invert", false));
}

void add_metaspace(JsonReader& step, std::vector<Step>& steps) {
  const std::string mark = step.text("replacement", "▁");
  if (mark.empty() || first_code_point(mark).length != std::ssize(mark)) {
    throw step.invalid("replacement", "one character");
  }
  const std::string scheme =
      step.text("prepend_scheme", step.flag("add_prefix_space", true) ? "always" : "never");
  if (scheme != "always" && scheme != "first" && scheme != "never") {
    throw step.unsupported("prepend_scheme", "always, first and never");
  }
  steps.emplace_back([mark, space = Pattern::literal(" ")](Piece piece, const Sink& emit) {
    emit(space.replace(piece, mark).piece());
  });
  if (scheme != "never") steps.push_back(prefixer(mark, scheme == "first"));
  if (step.flag("split", true)) {
    steps.push_back(splitter(Pattern::literal(mark), Delimiter::MergedWithNext));
  }
}

}  // namespace

void PreTokenizer::add(JsonReader step) {
  const std::string type = step.text("type");
  if (steps_.size() >= kMaxSteps) {
    throw step.invalid("type", "among the first " + counted(kMaxSteps, "step"));
  }
  // Bytes are spelled in the alphabet only when merging, so no step may look at them after it.
  if (byte_level_) throw step.unsupported("type", "ByteLevel only as the last step");
  if (type == "Sequence") {
    for (const JsonReader& part : step.sections("pretokenizers")) add(part);
  } else if (type == "ByteLevel") {
    constexpr const char* kWords =
        R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
    if (step.flag("add_prefix_space", true)) steps_.push_back(prefixer(" ", false));
    if (step.flag("use_regex", true)) {
      steps_.push_back(splitter(Pattern::regex(kWords, step.source()), Delimiter::Isolated));
    }
    byte_level_ = true;
  } else if (type == "Split") {
    steps_.push_back(read_split(step));
  } else if (type == "Digits") {
    const char* digits = step.flag("individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)";
    steps_.push_back(splitter(Pattern::regex(digits, step.source()), Delimiter::Isolated));
  } else if (type == "Metaspace") {
    add_metaspace(step, steps_);
  } else {
    throw step.unsupported("type", "ByteLevel, Split, Digits, Metaspace and Sequence");
  }
}

void PreTokenizer::split_from(std::size_t step, Piece piece, const Sink& on_word) const {
  if (piece.size() == 0) return;
  if (step == steps_.size()) {
    on_word(piece);
  } else {
    steps_[step](piece, [&](Piece part) { split_from(step + 1, part, on_word); });
  }
}

}  // namespace residua
