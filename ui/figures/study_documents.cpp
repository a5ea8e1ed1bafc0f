#include "ui/figures/study_documents.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "engine/study/registration.h"
#include "ui/charts/document_layout.h"
#include "ui/charts/painting.h"
#include "ui/charts/snippet_list.h"
#include "ui/figures/study_figures.h"

namespace residua::ui {
namespace {

constexpr double kSnippetHeight = 17;

// On one line, with its mark at `mark_at`. What does not fit on either side is left off.
void paint_snippet(QPainter& painter, const study::Passage& passage, double mark_at, double width) {
  const Theme& theme = Theme::light();
  painter.setFont(text_font(10));
  painter.setPen(theme.text);
  const QFontMetricsF metrics(painter.font());
  const auto paint_span = [&](Index i, double edge, bool leftwards) {
    const study::Span& span = passage.spans[i];
    const QString whole = qt(printable(replace_all(replace_all(span.text, "\n", "↵"), "\t", " ")));
    const QString text = metrics.elidedText(whole, leftwards ? Qt::ElideLeft : Qt::ElideRight,
                                            leftwards ? edge : width - edge);
    const double length = metrics.horizontalAdvance(text);
    const double left = leftwards ? edge - length : edge;
    if (span.shade > 0) {
      painter.fillRect(QRectF(left, 1, length, kSnippetHeight - 2),
                       activation_shade(static_cast<float>(span.shade) / study::kFullShade, theme));
    }
    painter.drawText(QPointF(left, kSnippetHeight - 5), text);
    return text == whole ? length : width;
  };
  double x = mark_at;
  for (Index i = passage.marked - 1; i >= passage.first && x > 0; --i) x -= paint_span(i, x, true);
  x = mark_at;
  for (Index i = passage.marked; i <= passage.last && x < width; ++i) x += paint_span(i, x, false);
}

void add_examples(DocumentLayout& layout, const study::Report& report) {
  layout.add_heading("Example items");
  layout.add_paragraph(
      "For each arm, the first item with a yes and the first with a no, in the order of their "
      "random "
      "ids. Each shows five of its snippets.",
      10, Theme::light().muted);
  for (const study::ExampleItem& example : study::examples_of(report)) {
    layout.add_space(8);
    layout.add_heading(qt(printable(example.caption)), 10);
    for (const study::Passage& snippet : example.snippets) {
      layout.add_strip({kSnippetHeight,
                        [snippet, width = layout.width()](QPainter& painter) {
                          paint_snippet(painter, snippet, 0.68 * width, width);
                        },
                        &snippet != &example.snippets.back()});
    }
  }
}

Caption titled(const QString& kind, const study::Study& study) {
  return {kind + ": " + qt(printable(study.path().stem().string()))};
}

}  // namespace

void write_study_report(const study::Report& report, const fs::path& path) {
  const study::Study& study = report.study;
  const Caption caption = titled("Blinded study", study);
  const Theme& theme = Theme::light();
  write_document(path, caption, [&](DocumentLayout& layout) {
    const auto add_section = [&](const QString& title, const std::string& text) {
      if (text.empty()) return;
      layout.add_heading(title);
      layout.add_paragraph(qt(text), 11, theme.text);
      layout.add_space(10);
    };
    layout.add_heading(caption.title, 20);
    layout.add_paragraph(qt(study::result_of(report)), 14, theme.text);
    layout.add_paragraph(qt(study::caveat_of(report, study::Among::MainFindings)), 11,
                         theme.danger);
    for (const std::string& warning : study.warnings())
      layout.add_paragraph(qt(warning), 11, theme.muted);
    layout.add_space(12);
    layout.add_figure(study_figure(report, StudyFigure::Arms), 270);
    add_section("Controls", study::controls_of(report));
    add_section("Blinding", study::blinding_of(report));
    add_section("Methods", study::methods_of(report));
    for (const TextTable& table : study::tables_of(report)) layout.add_table(table);
    for (const StudyFigure which : {StudyFigure::SpectrumTask, StudyFigure::SpectrumByRank,
                                    StudyFigure::Raters, StudyFigure::Layers}) {
      if (is_worth_drawing(report, which)) layout.add_figure(study_figure(report, which), 250);
    }
    add_examples(layout, report);
  });
}

void write_study_plan(const study::Study& study, const fs::path& path) {
  const Caption caption = titled("Plan of a blinded study", study);
  write_document(path, caption, [&](DocumentLayout& layout) {
    layout.add_heading(caption.title, 20);
    for (const study::PlanSection& section : study::registration_of(study)) {
      layout.add_space(8);
      layout.add_heading(qt(section.title));
      for (const std::string& paragraph : section.paragraphs) {
        layout.add_paragraph(qt(printable(paragraph)), 11, Theme::light().text);
        layout.add_space(3);
      }
    }
  });
}

}  // namespace residua::ui
