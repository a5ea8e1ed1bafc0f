#pragma once

#include <QString>
#include <vector>

#include "engine/model/model.h"

namespace residua::ui {

struct Example {
  QString name;
  QString shows;
  QString text;
};

const std::vector<Example>& examples();

/// The first example; or, for a model with no tokenizer, some ids shown twice.
QString first_prompt(const Model& model);

}  // namespace residua::ui
