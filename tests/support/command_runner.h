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

/// Variables under which every file lock fails, as on some cluster file systems.
Variables without_file_locks();

/// Runs the commands side by side, each as below.
std::vector<Outcome> residua_together(const std::vector<QStringList>& commands,
                                      const Variables& variables = {});

/// Runs the program with no display, a locale that writes a decimal comma, and these variables.
Outcome residua_with(const QStringList& arguments, const Variables& variables = {});

}  // namespace residua::test
