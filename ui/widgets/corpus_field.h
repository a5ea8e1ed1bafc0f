#pragma once

#include <QWidget>

class QLineEdit;

namespace residua::ui {

/// A path to type, or files or a folder to choose.
class CorpusField : public QWidget {
  Q_OBJECT

 public:
  explicit CorpusField(const QString& name,
                       const QString& hint = "Choose text, JSON Lines, CSV, TSV or Parquet.");

  void set_paths(const QStringList& paths);
  /// Throws for one that is not there.
  std::vector<std::string> paths() const;

 private:
  QLineEdit* line_;
  QStringList chosen_;
};

}  // namespace residua::ui
