#pragma once

#include "engine/circuits/folded_model.h"
#include "ui/panels/form.h"

namespace residua::ui {

/// "the raw embedding"
QString embedding_in_words(Embedding embedding);

/// A list of the token embeddings, bound to `member`.
QComboBox* make_embedding_list(Form& form, const Embedding* member);

/// Makes the list's automatic entry name what it stands for: `first`, or if the heads on show
/// differ, `first` in the first layer and `later` after it.
void name_automatic_embedding(QComboBox& list, Embedding first,
                              std::optional<Embedding> later = {});

}  // namespace residua::ui
