#pragma once

#include <QPushButton>

#include "ui/state/model_store.h"

namespace residua::ui {

/// Shows where the current model runs, and why. Its menu moves the model.
class DeviceButton : public QPushButton {
  Q_OBJECT

 public:
  explicit DeviceButton(ModelStore& models);

 private:
  void refresh();
  void fill_menu();

  ModelStore& models_;
};

}  // namespace residua::ui
