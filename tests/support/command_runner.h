#pragma once

#include <QStringList>
#include <map>

#include "engine/core/json.h"

namespace residua::test {

struct Outcome {
  int status = -1;  ///< Also for a crash.
  QString out;
  QString err;

  Json json() const;
};

using Variables = std::map<QString, QString>;

/// Runs the program with no display, a locale that writes a decimal comma, and these variables.
Outcome residua_with(const QStringList& arguments, const Variables& variables = {});

}  // namespace residua::test
