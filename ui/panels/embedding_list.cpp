#include "ui/panels/embedding_list.h"

#include <QComboBox>

namespace residua::ui {

QString embedding_in_words(Embedding embedding) {
  if (embedding == Embedding::Mlp0) return "the embedding plus MLP 0";
  return "the " + QString(label_of(embedding)).toLower() + " embedding";
}

QComboBox* make_embedding_list(Form& form, const Embedding* member) {
  QComboBox* list = form.list("Embedding", member);
  list->setToolTip(
      "This chooses the vector that stands for each token.\n"
      "Raw is the token's row of the embedding matrix.\n"
      "Normalised is that row after the layer's normalisation.\n"
      "Plus MLP 0 first adds the first MLP's output for the token alone.\n"
      "Automatic uses MLP 0 for the heads that come after it.");
  return list;
}

void name_automatic_embedding(QComboBox& list, Embedding first, std::optional<Embedding> later) {
  const QString name =
      later && later != first ? label_of(*later) + QString(" after layer 0") : label_of(first);
  list.setItemText(list.findData(key_of(Embedding::Auto)), name + " (automatic)");
}

}  // namespace residua::ui
