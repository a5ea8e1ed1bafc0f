#include "ui/panels/head_chips.h"

#include <QPainter>
#include <QToolTip>

#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

QIcon dot(const QColor& color) {
  QPixmap pixmap(40, 40);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawEllipse(pixmap.rect());
  return pixmap;
}

}  // namespace

HeadChips::HeadChips(Workbench& bench) : bench_(bench), field_(new QLineEdit) {
  setAccessibleName("Heads");
  setLayout(make_row(0));
  // In a narrow window the chips close up, rather than hold it wide.
  setMinimumWidth(120);
  for (Index slot = 0; slot < Theme::kSeriesCount; ++slot) {
    const Chip chip{make_button({}, "chip"),
                    make_icon_button(bench.appearance, "close", "Remove this head")};
    chip.name->setIconSize({9, 9});
    chip.name->setCheckable(true);
    chip.name->setToolTip("Click to show this head alone.");
    chip.remove->setIconSize({10, 10});
    chip.remove->setProperty("role", "chip");
    on_click(chip.name, this, [this, slot] { isolate(slot); });
    on_click(chip.remove, this, [this, slot] {
      bench_.navigator.pick({bench_.navigator.place().heads[slot]}, Gesture::Add);
    });
    layout()->addWidget(chip.name);
    layout()->addWidget(chip.remove);
    chips_.push_back(chip);
  }
  field_->setAccessibleName("Add a head");
  field_->setPlaceholderText("Add…");
  field_->setToolTip(
      "Type a head, such as L5H1, to overlay it. Ctrl-clicking a head on any map does the same.");
  field_->setProperty("role", "chip");
  field_->setFixedWidth(62);
  layout()->addWidget(field_);
  connect(field_, &QLineEdit::returnPressed, this, &HeadChips::add_typed);
  connect(&bench.navigator, &Navigator::moved, this, &HeadChips::refresh);
  refresh();
}

void HeadChips::refresh() {
  const Place& place = bench_.navigator.place();
  for (std::size_t slot = 0; slot < chips_.size(); ++slot) {
    const bool used = slot < place.heads.size();
    chips_[slot].name->setVisible(used);
    chips_[slot].remove->setVisible(used && place.heads.size() > 1 &&
                                    place.heads[slot] == place.head);
    if (!used) continue;
    chips_[slot].name->setIcon(dot(Theme::series(bench_.navigator.color_of(place.heads[slot]))));
    chips_[slot].name->setText(qt(place.heads[slot].label()));
    chips_[slot].name->setChecked(place.isolated && place.heads[slot] == place.head);
  }
}

void HeadChips::isolate(Index slot) {
  Place place = bench_.navigator.place();
  place.isolated = place.heads.size() > 1 && !(place.isolated && place.head == place.heads[slot]);
  place.head = place.heads[slot];
  bench_.navigator.go(place);
  refresh();
}

void HeadChips::add_typed() {
  if (!bench_.models.current()) return;
  try {
    const HeadId id =
        parse_head(field_->text().trimmed().toStdString(), bench_.models.current()->architecture());
    const bool overlaid = std::ranges::count(bench_.navigator.place().heads, id) > 0;
    bench_.navigator.pick({id}, overlaid ? Gesture::Click : Gesture::Add);
    field_->clear();
  } catch (const Error& error) {
    QToolTip::showText(field_->mapToGlobal(field_->rect().bottomLeft()),
                       literal_tooltip(error.what()), field_);
    field_->selectAll();
  }
}

}  // namespace residua::ui
