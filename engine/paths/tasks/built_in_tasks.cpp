#include "engine/paths/tasks/built_in_tasks.h"

#include "engine/core/strings.h"

namespace residua {
namespace {

// Each sentence comes with the indirect object first, and with it second.
TaskSource indirect_object(const char* change) {
  TaskSource task{
      .words = {"IO, S1, new1, new2, new3: Adam, Alice, Amy, Andrew, Anna, Ben, Chris, Daniel, "
                "David, Emily, Emma, Frank, George, Henry, Jack, James, Jane, John, Kate, Laura, "
                "Lisa, Mark, Martin, Mary, Michael, Paul, Peter, Rachel, Robert, Sam, Sarah, Tom",
                "S2 = S1",
                "place: bank, beach, church, farm, hotel, library, market, museum, park, river",
                "thing: book, bottle, card, coin, flower, gift, key, letter, map, ticket"},
      .change = change,
      .answer = " {IO}",
      .versus = " {S1}"};
  for (const char* sentence :
       {"When % walked to the {place}, {S2} gave a {thing} to",
        "After % arrived at the {place}, {S2} handed a {thing} to",
        "While % were waiting near the {place}, {S2} offered a {thing} to",
        "Yesterday, % visited the {place}. {S2} decided to give a {thing} to"}) {
    for (const char* names : {"{IO} and {S1}", "{S1} and {IO}"})
      task.templates.push_back(replace_all(sentence, "%", names));
  }
  return task;
}

TaskSource greater_than() {
  return {.templates = {"The {EVENT} lasted from the year {century}{YY} to the year {century}"},
          .words = {"EVENT: alliance, campaign, conflict, drought, dynasty, expedition, famine, "
                    "journey, marriage, occupation, plague, project, rebellion, reign, siege, "
                    "treaty, trial, voyage, war",
                    "century: 11..17", "YY: 02..98"},
          .change = R"(YY = "01")",
          .answer = "{above YY}",
          .versus = "{up to YY}",
          .metric = Metric::ProbabilityDifference};
}

// A noun stands between the subject and its verb, and may have the other number.
TaskSource agreement() {
  std::vector<std::string> subjects;
  for (const char* noun : {"author", "book", "car", "doctor", "farmer", "friend", "key", "letter",
                           "picture", "pilot", "student", "teacher"}) {
    subjects.push_back(replace_all("%/%s/is/are", "%", noun));
    subjects.push_back(replace_all("%s/%/are/is", "%", noun));
  }
  return {.templates = {"The {SUBJECT} near the {NOUN}", "The {SUBJECT} behind the old {NOUN}",
                        "I think that the {SUBJECT} next to the {NOUN}"},
          .words = {"SUBJECT/other/verb/wrong: " + join(subjects, ", "),
                    "NOUN: door, doors, house, houses, table, tables, tree, trees, wall, walls, "
                    "window, windows"},
          .change = "SUBJECT = other",
          .answer = " {verb}",
          .versus = " {wrong}"};
}

// The corrupt prompt begins with other words, so nothing in it is repeated. Both answers are in
// both prompts, so that copying alone cannot tell them apart.
TaskSource induction() {
  return {.templates = {" {a} {b} {c} {A1} {B} {d} {e} {f} {a2} {b2} {c2} {A2}"},
          .words = {"a, b, c, A1, B, d, e, f, new1, new2, new3, new4: *", "a2 = a", "b2 = b",
                    "c2 = c", "A2 = A1"},
          .change = "a = new1, b = new2, c = new3, A1 = new4",
          .answer = " {B}",
          .versus = " {e}"};
}

}  // namespace

TaskSource as_template(const TaskSource& source, const Vocabulary& vocabulary) {
  using enum BuiltInTask;
  const BuiltInTask which = source.built_in.value();
  if (!vocabulary.tokenizer && which != Induction)
    throw Error("This task is written in English, and the model has no tokenizer",
                "Use induction on random tokens, or open the model with a tokenizer");
  TaskSource task = which == Ioi           ? indirect_object("IO = new1, S1 = new2, S2 = new3")
                    : which == IoiSwapped  ? indirect_object("S2 = IO")
                    : which == GreaterThan ? greater_than()
                    : which == Agreement   ? agreement()
                                           : induction();
  task.fit = true;
  task.rows = source.rows;
  if (source.metric) task.metric = source.metric;
  return task;
}

}  // namespace residua
