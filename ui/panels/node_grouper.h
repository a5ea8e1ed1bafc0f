#pragma once

#include "ui/panels/figure_canvas.h"
#include "ui/panels/form.h"

namespace residua::ui {

/// The selection in a diagram, and the controls that group its nodes. Ctrl+click selects several.
class NodeGrouper : public QWidget {
  Q_OBJECT

 public:
  /// `groups` is kept by the form, with a line for each group: "Name: member, member". A node can
  /// be a member if `can_join` says so of its key, which is then its spelling in that line.
  NodeGrouper(FigureCanvas& canvas, Form& form, std::vector<std::string>& groups,
              std::function<bool(const QString&)> can_join);

  /// The key of the node or the edge that was selected last. Empty if there is none.
  QString chosen() const { return marked_.value(marked_.size() - 1); }
  /// The place in `groups` of the group that this key stands for, if it stands for one.
  std::optional<std::size_t> group_at(const QString& key) const;
  void choose(const QString& key);

 signals:
  void chosen_changed();

 private:
  void pick(const Target& target, Gesture gesture);
  void show_marks();
  void group();
  void ungroup();

  FigureCanvas& canvas_;
  Form& form_;
  std::vector<std::string>& groups_;
  std::function<bool(const QString&)> can_join_;
  QStringList marked_;
  QLineEdit* name_ = make_field("Group's name", "Name of a group");
  QPushButton* group_ = make_button("Group");
  QPushButton* ungroup_ = make_button("Ungroup");
};

}  // namespace residua::ui
