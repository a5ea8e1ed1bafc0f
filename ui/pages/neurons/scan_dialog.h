#pragma once

#include <QDialog>

#include "ui/state/workbench.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QSpinBox;

namespace residua::ui {

class CorpusField;

/// Asks what to scan, and where to keep the index.
class ScanDialog : public QDialog {
  Q_OBJECT

 public:
  ScanDialog(Workbench& bench, QWidget* parent);

 private:
  void choose_index();
  void start();

  Workbench& bench_;
  CorpusField* corpus_;
  QLineEdit* column_;
  QLineEdit* index_;
  QLineEdit* layers_;
  QComboBox* space_;
  QSpinBox* window_;
  QSpinBox* tokens_;
  QCheckBox* overwrite_;
  QLabel* problem_;
};

}  // namespace residua::ui
