#pragma once

#include "ui/pages/analysis_page.h"

class QLineEdit;

namespace residua::ui {

/// The selected head's matrices, read as tokens and positions.
class CircuitsPage : public AnalysisPage {
  Q_OBJECT

 public:
  explicit CircuitsPage(Workbench& bench);

 private:
  enum Tab { Trigrams, Bugs, Largest, Table, BigramTable, PositionScores, Singular };

  void refresh() override;
  void show_controls();
  void take_typed_token();
  /// Null, with the panels saying why, if there is none.
  std::optional<TokenId> token_for(std::initializer_list<AnalysisPanel*> panels);
  TrigramRequest trigram_request(HeadId head);
  void request_trigrams(const TrigramRequest& request, const QString& key);
  void request_table(const TrigramRequest& request, const QString& key);
  void request_bigrams();
  void request_positions(HeadId head);
  void try_it();

  QComboBox* side_;
  QLineEdit* token_;
  QLineEdit* token_set_;
  QPushButton* try_;
  Segments* matrix_;
  QComboBox* embedding_;
  QComboBox* baseline_;
  QComboBox* route_;
  QSpinBox* distance_;
  QCheckBox* sum_;
  AnalysisPanel* trigrams_;
  AnalysisPanel* bugs_;
  AnalysisPanel* largest_;
  AnalysisPanel* table_;
  AnalysisPanel* bigrams_;
  AnalysisPanel* observed_;
  AnalysisPanel* offsets_;
  AnalysisPanel* positions_;
  AnalysisPanel* singular_;
  FigurePanel* text_;
  std::optional<TokenId> shown_token_;
  std::optional<Error> typing_error_;
  Target picked_row_;
  bool keys_are_routed_ = false;
};

}  // namespace residua::ui
