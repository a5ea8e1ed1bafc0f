#include "ui/charts/export.h"

#include <QApplication>
#include <QRegularExpression>

#include "engine/core/random.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/windowed.h"
#include "ui/charts/document_layout.h"
#include "ui/charts/eigenvalues.h"
#include "ui/charts/histogram.h"
#include "ui/charts/interval_plot.h"
#include "ui/charts/panels.h"
#include "ui/charts/plot.h"
#include "ui/charts/ranked_lists.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/charts/snippet_list.h"
#include "ui/charts/stored_values.h"
#include "ui/figures/head_figures.h"
#include "ui/figures/patch_figures.h"
#include "ui/saved/exported_figure.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;
#include "engine/analyses/curves.h"
#include "engine/analyses/request/command_line.h"
#include "tests/support/window_driver.h"

namespace {

FigurePtr two_cells(float left, float right) {
  return signed_heatmap(
      {"Two <cells>", "cells", "residua x secret-prompt", {.model = "/home/secret/model"}},
      {numbered_axis("Row", 1), numbered_axis("Column", 2), {left, right}, "Effect"});
}

// Each leaf in turn is replaced.
void for_each_change(const Json& value, const std::function<void(const Json&)>& use) {
  const auto change = [&](const auto& key) {
    for_each_change(value[key], [&](const Json& changed) {
      Json copy = value;
      copy[key] = changed;
      use(copy);
    });
  };
  if (value.is_object()) std::ranges::for_each(JsonReader(value, "").keys(), change);
  if (value.is_array() && !value.empty()) change(0);
  for (const Json& odd : {Json(), Json(0), Json(-1), Json(1e29), Json(""), Json::array()}) use(odd);
}

std::vector<float> unpacked(const std::vector<float>& values) {
  const Json stored{{"x", packed(values)}};
  return read_values({stored, ""}, "x");
}

}  // namespace

class ExportTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  fs::path model_ = sandbox_.text_model();

  fs::path exported(const FigurePtr& figure, const char* name, const ExportOptions& options = {}) {
    fs::path path = sandbox_.folder() / name;
    export_figure(*figure, path, options);
    return path;
  }

  /// Of the small model, on three tokens unless `more` has a text.
  FigurePtr figure_of_text(const char* command, std::vector<std::string> more = {}) {
    if (std::ranges::count(more, "--text") == 0) more.insert(more.end(), {"--ids", "1 2 3"});
    more.insert(more.begin(), {command, model_, "--no-bos"});
    return figure_for(more);
  }

  std::vector<FigurePtr> figures_of_text() {
    const auto model = open_model({model_});
    // The third token is part of a character.
    const std::vector<TokenId> ids =
        model->vocabulary.encode({.text = "a ☃ b", .start_token = false}).ids;
    const auto flow = std::make_shared<const TokenFlow>(
        std::make_shared<const LabelledRun>(run_prompt(model, {.prompt = {ids}}), PromptInputs{}));
    const ShadedSnippet snippet{ids, {2, -1}, 1, 1, "notes.txt", 7};
    return {figure_for({"composition", model_, "--figure", "wiring", "--top", "2"}),
            figure_of_text("attention",
                           {"--text", "a ☃ b", "--head", "0.0", "--head", "1.1", "--query", "2"}),
            figure_of_text("run", {"--text", "a ☃ b", "--figure", "text"}),
            signed_text(flow, {"Signed"}, "Effect", {1, -2}),
            figure_of_text("run", {"--text", "a ☃ b", "--figure", "predictions", "--position", "0",
                                   "--top", "3"}),
            pair_text(model->vocabulary, {.clean = {{1, 2}}, .corrupt = {{1, 3}}}),
            snippet_list({"Snippets"},
                         {.sections = {{"Top", {snippet, snippet}, 2}},
                          .text_of = [&](TokenId id) { return model->vocabulary.text_of(id); },
                          .is_signed = true,
                          .expanded = {1}}),
            tables_figure({"Table"}, {{"Counts", {{"Name", "N"}, {"<a> href=", "12"}}, "A note"}})};
  }

 public:
  explicit ExportTest(Sandbox& sandbox) : sandbox_(sandbox) { install_fonts(); }

 private slots:
  void sizes_and_fonts_are_as_asked() {
    const ExportOptions options{.inches = QSizeF(85, 60) / kMillimetresAnInch,
                                .font_points = 16.5,
                                .title = "Mine & <yours>"};
    const QString svg = bytes_of(exported(two_cells(1, -1), "a.svg", options)).c_str();
    CHECK_CONTAINS(svg, R"(<svg width="85mm" height="60mm")");
    CHECK_CONTAINS(svg, "<title>Mine &amp; &lt;yours&gt;</title>");
    // An axis's title is 11 units high, or 8.25 points, before it is scaled.
    QVERIFY(svg.contains(
        QRegularExpression(R"(matrix\(2,0,0,2,[^>]*>\s*<text[^>]*font-size="11"[^>]*>Column<)")));
    CHECK_REFUSED(exported(two_cells(1, 1), "b.png", {.inches = QSizeF(1, 1), .font_points = 30}),
                  "no room");
  }

  void a_shared_range_gives_one_value_one_colour() {
    const auto left_cell = [](float right, const ColorStyle& colors) {
      return render_image(*two_cells(0.5, right),
                          {.inches = QSizeF(5, 3), .dpi = 96, .colors = colors})
          .pixelColor(150, 130);
    };
    QVERIFY(left_cell(1, {}) != left_cell(4, {}));
    QCOMPARE(left_cell(1, {.limit = 4}), left_cell(4, {}));
    QVERIFY(left_cell(1, {}).blue() > left_cell(1, {}).red());
    QVERIFY(left_cell(1, {Palette::Red}).red() > left_cell(1, {Palette::Red}).blue());
  }

  void an_export_holds_its_data_style_and_view() {
    const ExportOptions options{.inches = QSizeF(4, 3),
                                .dpi = 80,
                                .font_points = 7,
                                .title = "",
                                .colors = {Palette::Green, 3},
                                .view = {{"page", "paths"}}};
    for (const char* name : {"a.svg", "a.png"}) {
      const FigureRecord record =
          read_exported_figure(exported(two_cells(0.1F, -2), name, options));
      QCOMPARE(to_text(to_json(record.options)), to_text(to_json(options)));
      QCOMPARE(to_text(record.options.view), to_text(options.view));
      QCOMPARE(record.figure->caption().provenance.model, "/home/secret/model");
      CHECK_CONTAINS(bytes_of(exported(record.figure, "b.csv")).c_str(), "0,0,0,0,0.1");
    }
  }

  void stripping_leaves_only_the_picture() {
    for (const char* name : {"a.svg", "a.png", "a.pdf"}) {
      const fs::path path = exported(two_cells(1, 2), name, {.bare = true});
      QByteArray bytes = QByteArray::fromStdString(bytes_of(path)).replace('\0', "");
      QVERIFY2(!bytes.contains("secret") && !bytes.toLower().contains("residua"), name);
      QVERIFY(QImage(path.c_str()).textKeys().isEmpty());
      CHECK_REFUSED(read_exported_figure(path), "holds no figure");
    }
  }

  void figures_of_text_are_laid_out_afresh() {
    const ExportOptions other{
        .inches = QSizeF(2.5, 3), .dpi = 96, .font_points = 7, .colors = {Palette::Red, 0.25}};
    for (const FigurePtr& figure : figures_of_text()) {
      const FigurePtr stored = read_exported_figure(exported(figure, "a.png")).figure;
      QCOMPARE(render_image(*stored, other), render_image(*figure, other));
      QCOMPARE(bytes_of(exported(stored, "a.csv")), bytes_of(exported(figure, "b.csv")));
      ExportOptions own_range = other;
      own_range.colors.limit.reset();
      QCOMPARE(render_image(*stored, other) != render_image(*stored, own_range),
               stored->color_range().has_value());
    }
  }

  void a_figure_of_one_hue_takes_the_palette() {
    // How many of its pixels are not close to a grey.
    const auto coloured = [](const FigurePtr& figure, Palette palette) {
      const QImage image = render_image(*figure, {.dpi = 96, .colors = {palette}});
      int count = 0;
      for (int i = 0; i < image.width() * image.height(); ++i) {
        const QColor pixel = image.pixelColor(i % image.width(), i / image.width());
        const auto [least, most] = std::minmax({pixel.red(), pixel.green(), pixel.blue()});
        count += most - least > 60 ? 1 : 0;
      }
      return count;
    };
    const ShadedSnippet snippet{{1, 2, 3}, {2, 1}, 1, 1};
    const PlotSeries line{"Line", PlotSeries::Style::Line, {{0, 0}, {1, 2}}};
    for (const FigurePtr& figure :
         {figure_of_text("run", {"--figure", "text"}),
          figure_of_text("attention", {"--head", "0.0", "--head", "0.1", "--isolate", "0.1"}),
          plot_figure({}, {"x", "y", {line}}),
          snippet_list({}, {.sections = {{"Top", {snippet}, 2}},
                            .text_of = [](TokenId) { return std::string("word"); }})}) {
      QVERIFY(coloured(figure, Palette::Own) > 0);
      QCOMPARE(coloured(figure, Palette::Grey), 0);
    }
    // Several are told apart by their colours.
    QVERIFY(coloured(figure_of_text("attention", {"--head", "0.0", "--head", "0.1"}),
                     Palette::Grey) > 0);
    QVERIFY(coloured(plot_figure({}, {"x", "y", {line, line}}), Palette::Grey) > 0);
  }

  void what_falls_short_is_said() {
    const auto table_of = [](const char* cell) {
      return tables_figure({"Table"}, {{"Counts", {{"Name"}, {cell}, {"b"}}}});
    };
    CHECK_CONTAINS(shortfall(*table_of("a"), {.inches = QSizeF(5, 1), .font_points = 10}),
                   "shrunk");
    QCOMPARE(shortfall(*table_of("é Ж α ↵"), {}), "");
    const FigurePtr lens = signed_heatmap({}, {.rows = numbered_axis("Row", 4),
                                               .cols = numbered_axis("Column", 16),
                                               .values = std::vector(64, 0.5F),
                                               .texts = std::vector<QString>(64, "word")});
    CHECK_CONTAINS(shortfall(*lens, {.inches = QSizeF(3.5, 1)}), "no room");
    QCOMPARE(shortfall(*lens, {.inches = QSizeF(3.5, 3)}), "");
    CHECK_CONTAINS(bytes_of(exported(lens, "a.svg", {.inches = QSizeF(3.5, 3)})).c_str(), ">word<");
    // Old Turkic, which few fonts have.
    if (QFontMetricsF(text_font(12)).inFontUcs4(0x10C03)) QSKIP("This machine has a font for it.");
    CHECK_CONTAINS(shortfall(*table_of("a\U00010C03"), {}), "No installed font has U+10C03,");
    CHECK_CONTAINS(shortfall(*table_of("a"), {.title = "\U00010C03"}), "U+10C03");
  }

  void a_head_has_one_colour_in_every_plot_of_a_run() {
    train::LogEntry entry;
    entry.n_heads = 5;
    entry.head_scores.at(static_cast<int>(HeadScore::Induction)) = {0.9F, 0.8F, 0.7F, 0.6F, 0};
    entry.head_scores.at(static_cast<int>(HeadScore::PreviousToken)) = {0, 0.6F, 0.7F, 0.8F, 0.9F};
    const auto color_of_head_3 = [&](HeadScore score) {
      const Json data = figure_of(CurvesAnalysis{{"run"}, score}, {{{entry}}})->data();
      for (const Json& series : data["series"]) {
        if (series["name"]["shown"] == "L0H3") return series["color"].get<int>();
      }
      return -1;
    };
    QCOMPARE(color_of_head_3(HeadScore::Induction), 3);
    QCOMPARE(color_of_head_3(HeadScore::PreviousToken), 3);
  }

  void a_pdf_embeds_its_fonts() {
    const QByteArray pdf =
        QByteArray::fromStdString(bytes_of(exported(two_cells(1, 2), "a.pdf", {.title = "Ж α"})));
    QVERIFY(pdf.count("/Type /FontDescriptor") == 2);
    QCOMPARE(pdf.count("/FontFile2"), pdf.count("/Type /FontDescriptor"));
  }

  void many_values_take_a_byte_each() {
    Random random(0);
    for (const float least : {0.0F, -3.0F}) {
      std::vector<float> values(kExactValues + 1);
      for (float& value : values) value = random.uniform(least, 3);
      values[0] = NAN;
      values[1] = 0;
      std::vector<float> stored = unpacked(values);
      QVERIFY(std::isnan(stored[0]) && stored[1] == 0);
      stored[0] = values[0] = 0;
      CHECK_NEAR(stored, values, 0.03);
      values.pop_back();
      QCOMPARE(unpacked(values), values);
    }
  }

  void changed_data_is_drawn_or_refused() {
    const HeadEigenvalues spectrum({0, 1}, {{2, 0}, {-1, 0}});
    QCOMPARE(spectrum.positivity, 1.0 / 3);
    int refused = 0;
    int drawn = 0;
    std::vector<FigurePtr> figures = figures_of_text();
    figures.insert(
        figures.end(),
        {two_cells(1, 2), figure_of_text("attention", {"--head", "0.0"}),
         figure_of_text("attention"), figure_for({"heads", model_, "--runs", "1", "--length", "3"}),
         figure_for({"heads", model_, "--runs", "1", "--length", "3", "--figure", "loss"}),
         histogram_chart({}, {{-INFINITY, 1, 9, true}, {1, 2, 3}}),
         eigen_plane_chart({}, spectrum, spectrum.eigenvalues),
         eigen_grid_chart({}, 1, 2, {spectrum}), ranked_lists({}, {{"List", {{"a", 1}}}}),
         interval_plot({}, {"x", "y", {{0, "a"}}, {{"b", {{0, {0.5, 0.4, 0.6}}}}}})});
    figures.push_back(panels_figure(
        {}, {{two_cells(1, 2), {.annotation = {.labels = {{"0,1", "a"}}, .outlines = {"0,*"}}}}},
        {}));
    for (const FigurePtr& figure : figures) {
      for_each_change(figure->data(), [&](const Json& data) {
        const Json record{{"format", "residua-figure"}, {"format_version", 1}, {"data", data}};
        const fs::path path = sandbox_.file(
            "a.svg",
            R"(<svg><metadata id="residua">)" +
                qCompress(QByteArray::fromStdString(to_text(record))).toBase64().toStdString() +
                "</metadata></svg>");
        try {
          render_image(*read_exported_figure(path).figure, {.inches = QSizeF(4, 3), .dpi = 24});
          ++drawn;
        } catch (const Error&) {
          ++refused;
        }
      });
    }
    QVERIFY(drawn > 100 && refused > 100);
    CHECK_REFUSED(read_exported_figure(sandbox_.file(
                      "a.svg", R"(<svg><metadata id="residua">AAAAAQIDBAU=</metadata></svg>)")),
                  "damaged");
  }

  void charts_know_no_model() {
    const QRegularExpression include("#include .((ui|engine|app|tests)/[a-z_/]+)");
    const QRegularExpression allowed(
        "^(ui/charts/|engine/core/|engine/model/(architecture|unit)$)");
    int seen = 0;
    for (const auto& file : fs::directory_iterator(fixture("../../ui/charts"))) {
      for (const auto& match : include.globalMatch(qt(bytes_of(file.path())))) {
        QVERIFY2(match.captured(1).contains(allowed),
                 qPrintable(qt(file.path().string()) + " includes " + match.captured(1)));
        ++seen;
      }
    }
    QVERIFY(seen > 50);
  }

  void the_released_format_opens() {
    const FigureRecord record = read_exported_figure(fixture("saved/figure_format_1.svg"));
    QCOMPARE(record.figure->caption().title, "Attention of head 1.3");
    QCOMPARE(record.options.font_points, 7.0);
    CHECK_CONTAINS(bytes_of(exported(record.figure, "a.csv")).c_str(), "\n3,2,");
  }

  void a_command_splits_into_the_words_that_made_it() {
    const std::vector<std::string> words{"run", "a b",    "", "it's", "$HOME `x`", "line\n\\n'\xFF",
                                         "\\",  "--text", "é"};
    QCOMPARE(words_of(shell_command(words)), words);
    CHECK_REFUSED(words_of("residua run 'a b"), "not a whole command");
  }
};

REGISTER_WINDOW_TEST(ExportTest)
#include "export_test.moc"
