#pragma once

#include <QWidget>
#include <set>

#include "engine/study/item.h"
#include "ui/state/appearance.h"

class QTextLayout;

namespace residua::ui {

/// Snippets one to a line, with their marked tokens in a column, so that they can be skimmed.
class PassageBoard : public QWidget {
  Q_OBJECT

 public:
  explicit PassageBoard(const Appearance& appearance);
  ~PassageBoard() override;

  void show_passages(std::vector<study::Passage> passages);
  /// A sign at the left of each row, and the row in question, if any.
  void annotate(const QStringList& signs, Index current = -1);
  /// Shows all of every snippet, or goes back to one line each.
  void toggle_all();
  void toggle(Index row);
  const std::vector<study::Passage>& passages() const { return passages_; }
  QRect row_area(Index row) const;

 signals:
  void clicked(residua::Index row);

 protected:
  bool event(QEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;

 private:
  struct Row {
    std::unique_ptr<QTextLayout> text;
    QPointF origin;
    int top = 0;
    int height = 0;
  };

  Row row_of(const study::Passage& passage, bool whole, int size, int line_height) const;
  void lay_out();

  const Appearance& appearance_;
  std::vector<study::Passage> passages_;
  std::vector<Row> rows_;
  std::set<Index> expanded_;
  QStringList signs_;
  Index current_ = -1;
};

}  // namespace residua::ui
