#include "ui/state/examples.h"

#include <QStringList>

#include "engine/core/files.h"
#include "engine/core/random.h"

namespace residua::ui {

const char* const kRepeatedWords =
    "The words are white water, small flowers, good people, long time; again white water, small "
    "flowers, good people, long";

const std::vector<Example>& examples() {
  static const std::vector<Example> all{
      {"Induction", "A rare name, seen once, is completed the second time.",
       "Dr Quillfeather lost her map. Later, Dr Quillfeather found it, and Dr Quill"},
      {"Indirect object", "Late heads pick out the name that has not been repeated.",
       "When John and Mary went to the shops, John gave the bag to"},
      {"A fact", "The last token gathers what is known about the subject.",
       "The Louvre is a museum in the city of"},
      {"Counting", "Heads track the items of a list.",
       "Monday 1, Tuesday 2, Wednesday 3, Thursday 4,"},
      {"Code", "Heads match brackets and copy the names of arguments.",
       "def area(width, height):\n    return (width * height)\n\nprint(area(width,"}};
  return all;
}

QStringList text_on_this_machine() {
  QStringList found;
  for (const char* path :
       {"/usr/share/common-licenses", "/usr/share/licenses", "/usr/share/perl", "/usr/share/doc"}) {
    if (is_folder(path)) found << path;
  }
  return found;
}

QString first_prompt(const Model& model) {
  if (model.vocabulary.tokenizer) {
    const auto letters_per_token = [&](const QString& text) {
      return static_cast<double>(text.size()) /
             static_cast<double>(model.vocabulary.encode({text.toStdString()}).ids.size());
    };
    constexpr double kWholeWords = 2.5;
    const QString& usual = examples().front().text;
    return letters_per_token(usual) < kWholeWords &&
                   letters_per_token(kRepeatedWords) >= kWholeWords
               ? kRepeatedWords
               : usual;
  }
  Random random(0);
  QStringList ids;
  const Index length = std::clamp<Index>((model.architecture.n_ctx - 1) / 2, 1, 8);
  while (ids.size() < length) ids << QString::number(random.below(model.vocabulary.size));
  return (ids + ids).join(' ');
}

}  // namespace residua::ui
