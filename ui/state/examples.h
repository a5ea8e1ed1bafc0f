#pragma once

#include <QStringList>
#include <vector>

#include "engine/model/model.h"

namespace residua::ui {

struct Example {
  QString name;
  QString shows;
  QString text;
};

const std::vector<Example>& examples();

/// The system folders of text that exist here, with those that hold prose first.
QStringList text_on_this_machine();

/// Common words said twice, which even a small vocabulary keeps whole.
extern const char* const kRepeatedWords;

/// The first example, or `kRepeatedWords` if the model would break that into letters. A model with
/// no tokenizer gets some ids, shown twice.
QString first_prompt(const Model& model);

}  // namespace residua::ui
