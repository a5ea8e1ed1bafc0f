#pragma once

#include <QPushButton>

#include "ui/state/circuit_store.h"

namespace residua::ui {

/// Chooses the corpus, and shows how much of it was read.
class CorpusButton : public QPushButton {
  Q_OBJECT

 public:
  explicit CorpusButton(CircuitStore& circuits);

 private:
  void choose(bool folder);
  void ask_for_column();

  CircuitStore& circuits_;
};

}  // namespace residua::ui
