#include "ui/widgets/controls.h"

#include <QHelpEvent>
#include <QPainter>
#include <QPlainTextEdit>
#include <QSplitter>
#include <QStyle>
#include <QToolTip>

namespace residua::ui {
namespace {

template <class Layout>
Layout* make_layout(int spacing, LayoutParts parts, const QMargins& margins) {
  auto* layout = new Layout;
  layout->setSpacing(spacing);
  layout->setContentsMargins(margins);
  for (const LayoutPart& part : parts) part.add_to(*layout);
  return layout;
}

}  // namespace

QLabel* make_label(const QString& text, const char* role) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  label->setProperty("role", role);
  return label;
}

QLabel* make_paragraph(const QString& text, const char* role) {
  QLabel* label = make_label(text, role);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  // A long path must not hold the window wide.
  label->setMinimumWidth(40);
  return label;
}

QPushButton* make_button(const QString& text, const char* role) {
  auto* button = new QPushButton(literal_caption(text));
  button->setProperty("role", role);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

QToolButton* make_icon_button(const Appearance& appearance, const QString& icon,
                              const QString& name) {
  auto* button = new QToolButton;
  button->setAccessibleName(name);
  button->setToolTip(literal_tooltip(name));
  set_themed_icon(button, appearance, icon);
  return button;
}

QLineEdit* make_field(const QString& name, const QString& placeholder) {
  QLineEdit* field = with_name(name, new QLineEdit);
  field->setPlaceholderText(placeholder);
  return field;
}

QLineEdit* make_token_field(const QString& name, const QString& placeholder, int width) {
  QLineEdit* field = make_field(name, placeholder);
  field->setProperty("role", "token");
  field->setMaximumWidth(width);
  field->setMinimumWidth(90);
  return field;
}

QFrame* make_card(QLayout* layout) {
  auto* card = new QFrame;
  card->setProperty("role", "card");
  if (layout != nullptr) card->setLayout(layout);
  return card;
}

QScrollArea* make_scroll_area(QWidget* content) {
  auto* scroll = new QScrollArea;
  scroll->setFrameShape(QFrame::NoFrame);
  scroll->setFocusPolicy(Qt::NoFocus);
  scroll->setWidgetResizable(true);
  scroll->setWidget(content);
  return scroll;
}

QProgressBar* make_progress_bar(const QString& name) {
  QProgressBar* bar = with_name(name, new QProgressBar);
  bar->setTextVisible(false);
  return bar;
}

QDialog* make_dialog(QWidget* parent, const QString& title, int least_width) {
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(title);
  dialog->setMinimumWidth(least_width);
  return dialog;
}

QPushButton* make_cancel_button(QDialog* dialog) {
  return on_click(make_button("Cancel"), dialog, &QDialog::reject);
}

QWidget* make_box(QLayout* layout) {
  auto* box = new QWidget;
  box->setLayout(layout);
  return box;
}

QFrame* make_invitation_card(const QString& title, const QString& text,
                             const std::vector<QPushButton*>& buttons) {
  QLabel* words = make_paragraph(text);
  words->setAlignment(Qt::AlignCenter);
  words->setFixedWidth(540);
  QHBoxLayout* row = make_row(8);
  row->addStretch();
  for (QPushButton* button : buttons) row->addWidget(button);
  row->addStretch();
  return make_card(make_column(14, {Stretch{2},
                                    {make_label(title, "heading"), 0, Qt::AlignHCenter},
                                    make_row(0, {words}),
                                    row,
                                    Stretch{3}}));
}

void set_themed_icon(QAbstractButton* button, const Appearance& appearance, const QString& icon) {
  const auto refresh = [button, &appearance, icon] { button->setIcon(appearance.icon(icon)); };
  QObject::connect(&appearance, &Appearance::changed, button, refresh);
  button->setIconSize({16, 16});
  refresh();
}

void set_role(QWidget* widget, const char* role) {
  if (widget->property("role").toString() == role) return;
  widget->setProperty("role", role);
  widget->style()->unpolish(widget);
  widget->style()->polish(widget);
}

LayoutPart::LayoutPart(QWidget* widget, int share, Qt::Alignment alignment)
    : add_to([=](QBoxLayout& box) { box.addWidget(widget, share, alignment); }) {}

LayoutPart::LayoutPart(QLayout* layout, int share)
    : add_to([=](QBoxLayout& box) { box.addLayout(layout, share); }) {}

LayoutPart::LayoutPart(Stretch stretch)
    : add_to([=](QBoxLayout& box) { box.addStretch(stretch.share); }) {}

LayoutPart::LayoutPart(Gap gap) : add_to([=](QBoxLayout& box) { box.addSpacing(gap.pixels); }) {}

QHBoxLayout* make_row(int spacing, int margin) { return make_row(spacing, {}, margin); }

QHBoxLayout* make_row(int spacing, LayoutParts parts, int margin) {
  return make_row(spacing, parts, {margin, margin, margin, margin});
}

QHBoxLayout* make_row(int spacing, LayoutParts parts, const QMargins& margins) {
  return make_layout<QHBoxLayout>(spacing, parts, margins);
}

QVBoxLayout* make_column(int spacing, int margin) { return make_column(spacing, {}, margin); }

QVBoxLayout* make_column(int spacing, LayoutParts parts, int margin) {
  return make_column(spacing, parts, {margin, margin, margin, margin});
}

QVBoxLayout* make_column(int spacing, LayoutParts parts, const QMargins& margins) {
  return make_layout<QVBoxLayout>(spacing, parts, margins);
}

QWidget* make_splitter(Qt::Orientation orientation,
                       std::initializer_list<std::pair<QWidget*, int>> parts) {
  auto* splitter = new QSplitter(orientation);
  splitter->setChildrenCollapsible(false);
  splitter->setHandleWidth(8);
  QList<int> sizes;
  for (const auto& [widget, share] : parts) {
    splitter->addWidget(widget);
    // Larger than any screen, so that the sizes act as proportions.
    sizes << share * 100;
  }
  splitter->setSizes(sizes);
  return splitter;
}

void clear_layout(QLayout* layout) {
  while (const std::unique_ptr<QLayoutItem> item{layout->takeAt(0)}) {
    if (item->widget() == nullptr) continue;
    // One of them may be handling the click that led here.
    item->widget()->hide();
    item->widget()->deleteLater();
  }
}

QString literal_tooltip(const QString& text) {
  return "<p style='white-space:pre'>" + text.toHtmlEscaped() + "</p>";
}

QString literal_caption(QString text) { return text.replace('&', "&&"); }

QString exact_text(const QPlainTextEdit& editor) {
  return editor.document()
      ->toRawText()
      .replace(QChar::ParagraphSeparator, '\n')
      .replace(QChar::LineSeparator, '\n');
}

ElidedLabel::ElidedLabel(const char* role, const QString& text) {
  setTextFormat(Qt::PlainText);
  setText(text);
  setProperty("role", role);
}

QSize ElidedLabel::minimumSizeHint() const { return {20, QLabel::minimumSizeHint().height()}; }

bool ElidedLabel::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip || sizeHint().width() <= width())
    return QLabel::event(event);
  QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), literal_tooltip(text()), this);
  return true;
}

void ElidedLabel::paintEvent(QPaintEvent*) {
  QPainter painter(this);
  const bool fits = sizeHint().width() <= width();
  painter.drawText(rect(), static_cast<int>(alignment()),
                   fits ? text() : fontMetrics().elidedText(text(), Qt::ElideRight, width()));
}

QStringList Segments::choices() const {
  QStringList texts;
  for (const QAbstractButton* button : group_.buttons()) texts << button->text();
  return texts;
}

void Segments::choose(int index) {
  if (group_.button(index) == nullptr) return;
  set_current(index);
  emit group_.idClicked(index);
}

Segments::Segments(const QString& name, const QStringList& choices, const QStringList& tooltips) {
  setAccessibleName(name);
  setProperty("role", "segments");
  setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
  setLayout(make_row(0, 2));
  for (int i = 0; i < choices.size(); ++i) {
    QPushButton* button = make_button(choices[i], "segment");
    button->setCheckable(true);
    button->setToolTip(tooltips.value(i));
    button->setAutoDefault(false);
    group_.addButton(button, i);
    layout()->addWidget(button);
  }
  set_current(0);
}

}  // namespace residua::ui
