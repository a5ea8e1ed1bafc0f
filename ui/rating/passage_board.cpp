#include "ui/rating/passage_board.h"

#include <QMouseEvent>
#include <QPainter>
#include <QTextLayout>

#include "ui/charts/painting.h"
#include "ui/charts/snippet_list.h"

namespace residua::ui {
namespace {

constexpr int kGutter = 40;
constexpr int kFade = 28;
// Most of the context comes before the mark.
constexpr double kMarkAt = 0.7;

}  // namespace

PassageBoard::PassageBoard(const Appearance& appearance) : appearance_(appearance) {
  setAccessibleName("Snippets");
  setFocusPolicy(Qt::StrongFocus);
  connect(&appearance, &Appearance::changed, this, &PassageBoard::lay_out);
}

PassageBoard::~PassageBoard() = default;

void PassageBoard::show_passages(std::vector<study::Passage> passages) {
  passages_ = std::move(passages);
  expanded_.clear();
  annotate({});
  QStringList marked;
  for (const study::Passage& passage : passages_)
    marked << qt(study::legible(passage.spans[passage.marked].text));
  setAccessibleDescription("Marked: " + marked.join(','));
  lay_out();
}

void PassageBoard::annotate(const QStringList& signs, Index current) {
  signs_ = signs;
  current_ = current;
  update();
}

void PassageBoard::toggle_all() {
  const bool expand = expanded_.empty();
  expanded_.clear();
  for (Index row = 0; expand && row < std::ssize(passages_); ++row) expanded_.insert(row);
  lay_out();
}

void PassageBoard::toggle(Index row) {
  if (expanded_.erase(row) == 0) expanded_.insert(row);
  lay_out();
}

QRect PassageBoard::row_area(Index row) const {
  return {0, rows_.at(row).top, width(), rows_.at(row).height};
}

PassageBoard::Row PassageBoard::row_of(const study::Passage& passage, bool whole, int size,
                                       int line_height) const {
  const Theme& theme = appearance_.theme();
  QString text;
  QList<QTextLayout::FormatRange> formats;
  int mark = 0;
  const Index end = whole ? std::ssize(passage.spans) - 1 : passage.last;
  for (Index i = whole ? 0 : passage.first; i <= end; ++i) {
    const study::Span& span = passage.spans[i];
    const QString piece = qt(study::legible(span.text));
    QTextLayout::FormatRange range{static_cast<int>(text.size()), static_cast<int>(piece.size())};
    if (span.shade > 0)
      range.format.setBackground(
          activation_shade(static_cast<float>(span.shade) / study::kFullShade, theme));
    if (i == passage.marked) {
      mark = range.start;
      range.format.setFontWeight(QFont::DemiBold);
      // With no shade of its own, the mark is blue, which says nothing of the activation.
      if (span.shade == 0) range.format.setBackground(mix(theme.surface, theme.accent, 0.3));
    } else if (span.shade == 0) {
      range.format.setForeground(mix(theme.text, theme.muted, 0.45));
    }
    formats << range;
    text += piece;
  }
  Row row{std::make_unique<QTextLayout>(text, text_font(size))};
  QTextOption option;
  option.setTextDirection(Qt::LeftToRight);
  option.setFlags(QTextOption::IncludeTrailingSpaces);
  option.setWrapMode(whole ? QTextOption::WrapAtWordBoundaryOrAnywhere : QTextOption::NoWrap);
  row.text->setTextOption(option);
  row.text->setFormats(formats);
  row.text->setCacheEnabled(true);
  row.text->beginLayout();
  const int leading = std::min(line_height, size + 8);
  int y = 0;
  for (QTextLine line = row.text->createLine(); line.isValid(); line = row.text->createLine()) {
    line.setLineWidth(whole ? width() - 2 * kGutter : 1e6);
    line.setPosition({0, y + line_height / 2.0 + size * 0.36 - line.ascent()});
    y += leading;
  }
  row.text->endLayout();
  row.height = y - leading + line_height;
  row.origin.rx() = whole ? kGutter : kMarkAt * width() - row.text->lineAt(0).cursorToX(mark);
  return row;
}

void PassageBoard::lay_out() {
  const int room = parentWidget() != nullptr ? parentWidget()->height() : 600;
  const int line_height =
      std::clamp(room / std::max(static_cast<int>(passages_.size()), 1), 21, 52);
  const int size = line_height < 24 ? 13 : line_height < 30 ? 14 : 15;
  rows_.clear();
  int top = std::max((room - line_height * static_cast<int>(passages_.size())) / 2, 0);
  for (Index i = 0; i < std::ssize(passages_); ++i) {
    rows_.push_back(row_of(passages_[i], expanded_.contains(i), size, line_height));
    rows_.back().origin.ry() = rows_.back().top = top;
    top += rows_.back().height;
  }
  setMinimumHeight(top);
  update();
}

bool PassageBoard::event(QEvent* event) {
  if (event->type() == QEvent::ParentChange && parentWidget() != nullptr)
    parentWidget()->installEventFilter(this);
  if (event->type() == QEvent::Resize) lay_out();
  return QWidget::event(event);
}

// The rows share out the height of the viewport.
bool PassageBoard::eventFilter(QObject*, QEvent* event) {
  if (event->type() == QEvent::Resize) lay_out();
  return false;
}

void PassageBoard::paintEvent(QPaintEvent*) {
  const Theme& theme = appearance_.theme();
  QPainter painter(this);
  painter.fillRect(rect(), theme.surface);
  for (Index i = 0; i < std::ssize(rows_); ++i) {
    const QRect area = row_area(i);
    const QColor behind = i == current_ ? mix(theme.surface, theme.accent, 0.12)
                          : i % 2 == 1  ? mix(theme.surface, theme.raised, 0.45)
                                        : theme.surface;
    painter.fillRect(area, behind);
    painter.setPen(theme.text);
    rows_[i].text->draw(&painter, rows_[i].origin);
    // Text that runs off either side fades out.
    QColor clear = behind;
    clear.setAlpha(0);
    for (const auto& [from, to] : {std::pair(kGutter - 8, kGutter - 8 + kFade),
                                   std::pair(width() - 4, width() - 4 - kFade)}) {
      if (expanded_.contains(i)) break;
      QLinearGradient fade(from, 0, to, 0);
      fade.setStops({{0, behind}, {1, clear}});
      painter.fillRect(from < to ? QRect(0, area.top(), to, area.height())
                                 : QRect(to, area.top(), width() - to, area.height()),
                       fade);
    }
    painter.setFont(text_font(14, true));
    painter.setPen(theme.accent);
    draw_text(painter, {kGutter / 2.0 - 2, area.top() + area.height() / 2.0}, signs_.value(i),
              Qt::AlignHCenter);
  }
}

void PassageBoard::mouseReleaseEvent(QMouseEvent* event) {
  for (Index i = 0; i < std::ssize(rows_) && event->button() == Qt::LeftButton; ++i) {
    if (row_area(i).contains(event->pos())) return emit clicked(i);
  }
}

}  // namespace residua::ui
