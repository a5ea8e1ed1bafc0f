#pragma once

#include "engine/checkpoint/missing_settings.h"
#include "ui/state/model_store.h"

class QWidget;

namespace residua::ui {

void ask_for_model_folder(ModelStore& models, QWidget* parent);
void ask_for_weights_file(ModelStore& models, QWidget* parent);

/// Asks what a checkpoint's tensors do not settle, and opens `request` again with the answers.
/// Nothing is preselected: a wrong guess would change every result without a sign.
void ask_for_settings(ModelStore& models, const OpenRequest& request,
                      const MissingSettings& missing, QWidget* parent);

/// Opens `request` again with a tokenizer from a file or the hub.
void ask_for_tokenizer(ModelStore& models, const OpenRequest& request, QWidget* parent);

}  // namespace residua::ui
