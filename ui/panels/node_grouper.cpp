#include "ui/panels/node_grouper.h"

#include "ui/figures/diagram_parts.h"

namespace residua::ui {
namespace {

QString key_of_group(const std::string& line) {
  return group_key(qt(line).section(':', 0, -2).trimmed().toStdString());
}

}  // namespace

NodeGrouper::NodeGrouper(FigureCanvas& canvas, Form& form, std::vector<std::string>& groups,
                         std::function<bool(const QString&)> can_join)
    : canvas_(canvas), form_(form), groups_(groups), can_join_(std::move(can_join)) {
  form.keep(&groups);
  name_->setFixedWidth(128);
  name_->setMaxLength(60);
  group_->setToolTip("Draw the selected nodes as one. Ctrl+click selects several.");
  setLayout(make_row(6, {name_, on_click(group_, this, &NodeGrouper::group),
                         on_click(ungroup_, this, &NodeGrouper::ungroup)}));
  connect(name_, &QLineEdit::returnPressed, group_, &QPushButton::click);
  connect(&canvas, &FigureCanvas::picked, this, &NodeGrouper::pick);
  show_marks();
}

std::optional<std::size_t> NodeGrouper::group_at(const QString& key) const {
  const auto found = std::ranges::find(groups_, key, key_of_group);
  return found == groups_.end() ? std::nullopt
                                : std::optional<std::size_t>(found - groups_.begin());
}

void NodeGrouper::choose(const QString& key) {
  marked_ = key.isEmpty() ? QStringList() : QStringList{key};
  show_marks();
}

void NodeGrouper::pick(const Target& target, Gesture gesture) {
  if (!canvas_.figure()) return;
  const QString key = canvas_.figure()->part_of(target);
  if (gesture != Gesture::Add) return choose(key);
  if (marked_.removeAll(key) == 0) marked_ << key;
  show_marks();
}

void NodeGrouper::show_marks() {
  const auto is_group = [this](const QString& key) { return group_at(key).has_value(); };
  const bool has_group = std::ranges::any_of(marked_, is_group);
  group_->setEnabled(has_group || std::ranges::any_of(marked_, can_join_));
  name_->setEnabled(group_->isEnabled());
  ungroup_->setEnabled(has_group);
  canvas_.mark(marked_);
  emit chosen_changed();
}

// Selected groups are merged into the new one, and so is any that has its name.
void NodeGrouper::group() {
  QString name = name_->text().simplified();
  for (const QString& key : std::as_const(marked_)) {
    if (name.isEmpty() && group_at(key)) name = key.section(':', 1);
  }
  for (int number = 1; name.isEmpty(); ++number) {
    if (const QString free = QString("Group %1").arg(number);
        !group_at(group_key(free.toStdString())))
      name = free;
  }
  const QString own = group_key(name.toStdString());
  QStringList members;
  std::ranges::copy_if(marked_, std::back_inserter(members),
                       [this](const QString& key) { return !group_at(key) && can_join_(key); });
  std::vector<std::string> lines;
  for (const std::string& line : groups_) {
    if (key_of_group(line) == own || marked_.contains(key_of_group(line))) {
      members << qt(line).section(':', -1).section(" * ", 0, 0).trimmed();
    } else {
      lines.push_back(line);
    }
  }
  lines.push_back((name + ": " + members.join(", ")).toStdString());
  form_.set(groups_, lines);
  name_->clear();
  choose(own);
}

void NodeGrouper::ungroup() {
  std::vector<std::string> lines = groups_;
  std::erase_if(lines,
                [this](const std::string& line) { return marked_.contains(key_of_group(line)); });
  form_.set(groups_, lines);
  choose({});
}

}  // namespace residua::ui
