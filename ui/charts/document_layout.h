#pragma once

#include "engine/core/text_table.h"
#include "ui/charts/figure.h"

namespace residua::ui {

/// A strip of a document, which is never split between pages. It paints from the origin.
struct Strip {
  double height = 0;
  std::function<void(QPainter&)> paint;
  bool keeps_with_next = false;
};

/// Lays text, tables and figures out from top to bottom.
class DocumentLayout {
 public:
  DocumentLayout(const Theme& theme, double width) : theme_(theme), width_(width) {}

  void add_strip(Strip strip) { strips_.push_back(std::move(strip)); }
  void add_space(double height);
  void add_heading(const QString& text, int size = 13);
  void add_paragraph(const QString& text, int size, const QColor& color);
  void add_table(const TextTable& table);
  /// With its title.
  void add_figure(const FigurePtr& figure, double height);

  double width() const { return width_; }
  const std::vector<Strip>& strips() const { return strips_; }

 private:
  /// The cells of these columns, which have these `widths` and `gap` between them.
  void add_row(const QStringList& cells, bool is_header, const std::vector<std::size_t>& columns,
               const std::vector<double>& widths, double gap, const QFont& font);

  const Theme& theme_;
  double width_;
  std::vector<Strip> strips_;
};

FigurePtr tables_figure(Caption caption, std::vector<TextTable> tables);

/// A4 pages, with the caption's title at the foot of each. Needs a QApplication.
void write_document(const fs::path& path, const Caption& caption,
                    const std::function<void(DocumentLayout&)>& fill);

}  // namespace residua::ui
