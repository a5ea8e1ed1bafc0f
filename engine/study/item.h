#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "engine/core/choices.h"
#include "engine/core/json.h"

// All that a rater sees and gives. Nothing here can hold an arm, a neuron or an activation.

namespace residua::study {

enum class TaskKind { Rating, Spectrum, Intruder };

constexpr auto choices_of(TaskKind) {
  using enum TaskKind;
  return std::to_array<Choice<TaskKind>>(
      {{Rating, "rating"}, {Spectrum, "spectrum"}, {Intruder, "intruder"}});
}

inline std::string name_of(TaskKind task) { return key_of(task); }
TaskKind task_named(const std::string& name);

/// Graded is the SoLU paper's. How much of the text it shades can give the arm away.
enum class Shading { Graded, Peak };

constexpr auto choices_of(Shading) {
  return std::to_array<Choice<Shading>>(
      {{Shading::Graded, "graded", "Graded"}, {Shading::Peak, "peak", "Peak only"}});
}

Shading shading_named(const std::string& name);

/// What a new plan tells its raters to do, unless the coordinator rewords it.
std::string default_instruction(TaskKind task, Shading shading);
/// What raters are told in studies and packets that store no instruction.
std::string first_instruction(TaskKind task);
/// Tells raters beforehand that they will be asked `guess_question`.
std::string guess_notice();
std::string guess_question();

/// The shade of a neuron's strongest firing. Zero is no shade.
constexpr int kFullShade = 6;

/// Whole characters: a token, a word, or a run of them that has no shade.
struct Span {
  std::string text;
  int shade = 0;

  bool operator==(const Span&) const = default;
};

struct Passage {
  std::vector<Span> spans;
  Index marked = 0;
  /// The spans that are shown until the rater asks for more.
  Index first = 0;
  Index last = 0;

  bool operator==(const Passage&) const = default;
};

struct Item {
  std::string id;
  std::vector<Passage> snippets;
  std::vector<Passage> examples;  ///< Of the spectrum task: each is marked as fitting or not.

  bool operator==(const Item&) const = default;
};

Json to_json(const Item& item);
/// Nothing if it does not hold together.
std::optional<Item> item_from(const Json& json);
/// Text as raters see it. Spaces stay spaces, so that it reads as prose, and all else that has no
/// glyph is made visible.
std::string legible(std::string_view text);
/// The short view on one line. The marked span is in ⟦⟧ and other shaded ones are in ⟨⟩, each with
/// its shade after a bar unless `shading` is of the peak alone: "the ⟨red|2⟩⟦ fox|6⟧".
std::string shaded_line(const Passage& passage, Shading shading);
/// As `printable`, but it keeps line breaks.
std::string printable_lines(std::string_view text);
/// For a script: each snippet as plain text, and as shaded spans.
Json readable_json(const Item& item);

struct Answer {
  std::string id;
  std::optional<bool> interpretable;
  std::string rule;
  std::vector<bool> fits;              ///< For each of the item's examples, if there is a rule.
  std::optional<Index> intruder;       ///< From 0.
  std::optional<std::string> skipped;  ///< The reason.
  std::optional<std::string> guess;    ///< An arm's label; empty for "don't know".
  std::string by;                      ///< What answered, if it was not a person.
  double seconds = NAN;                ///< Of active time.
  std::string time;

  /// Whenever it was given, and however long it took.
  bool says_the_same_as(const Answer& other) const;
};

Json to_json(const Answer& answer);
/// `source` names it in errors.
Answer answer_from(const Json& json, const std::string& source);
/// Those of the object that `answer_from` does not read.
std::vector<std::string> keys_not_in_answers(const Json& json);
/// Why it cannot be an answer to `item`; empty if it can.
std::string fault_in(const Answer& answer, const Item& item, TaskKind task,
                     const std::vector<std::string>& guesses);

}  // namespace residua::study
