#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QCheckBox;
class QLabel;
class QMenu;
class QPlainTextEdit;

namespace residua::ui {

/// The text that the model reads. It grows with the text, up to a few lines.
class PromptBar : public QWidget {
  Q_OBJECT

 public:
  explicit PromptBar(Workbench& bench);

 private:
  void list_prompts(QMenu& menu);
  void show_text();
  void show_count();
  void fit_height();
  /// Marks the token under the pointer, and greys what was cut.
  void mark_tokens();

  Workbench& bench_;
  QPlainTextEdit* editor_;
  QCheckBox* start_token_;
  QLabel* count_;
  bool syncing_ = false;
};

}  // namespace residua::ui
