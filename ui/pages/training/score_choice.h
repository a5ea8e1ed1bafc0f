#pragma once

#include <QComboBox>

#include "ui/figures/head_figures.h"

namespace residua::ui {

class ScoreChoice : public QComboBox {
 public:
  explicit ScoreChoice(const QString& name) {
    setAccessibleName(name);
    for (const HeadScore each : kHeadScores) addItem(label_of(each));
  }

  HeadScore score() const { return kHeadScores.at(currentIndex()); }
};

}  // namespace residua::ui
