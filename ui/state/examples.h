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

/// Those of the usual folders of text that are there, with prose first.
QStringList text_on_this_machine();

/// The first example; or, for a model with no tokenizer, some ids shown twice.
QString first_prompt(const Model& model);

}  // namespace residua::ui
