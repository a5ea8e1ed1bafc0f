#include "ui/pages/stream_page.h"

#include <QLineEdit>

#include "ui/figures/stream_figures.h"
#include "ui/widgets/kept_controls.h"

namespace residua::ui {
namespace {

constexpr Index kListed = 9;
constexpr Index kCandidates = 18;

}  // namespace

StreamPage::StreamPage(Workbench& bench)
    : AnalysisPage(bench, {"Virtual weights", "Spectra", "Clean-up"}),
      writer_(new QLineEdit),
      reader_(new QLineEdit),
      entries_(
          new AnalysisPanel(bench, "Virtual weights", "Writers: embed, pos, 5.1, mlp3, mlp3.100.")),
      matrix_(new AnalysisPanel(bench, "The matrix",
                                "Readers: 5.1.q, 5.1.k, 5.1.v, mlp3, mlp3.100, unembed.")),
      spectra_(new AnalysisPanel(bench, "Singular values",
                                 "A fast fall leaves dimensions free for the layers.")),
      joint_(new AnalysisPanel(bench, "Joint principal axes",
                               "Where the two part, one uses what the other ignores.")),
      clean_up_(new AnalysisPanel(bench, "Clean-up",
                                  "These write the opposite of what they read, which would free "
                                  "the stream for later layers.")) {
  writer_->setAccessibleName("Writer");
  reader_->setAccessibleName("Reader");
  for (QLineEdit* field : {writer_, reader_}) {
    field->setFixedWidth(130);
    keep_in_views(field);
    connect(field, &QLineEdit::editingFinished, this, [this] { schedule(); });
  }
  assemble({{writer_, reader_}},
           {make_splitter(Qt::Horizontal, {{entries_, 42}, {matrix_, 58}}),
            make_splitter(Qt::Horizontal, {{spectra_, 1}, {joint_, 1}}), clean_up_});
}

void StreamPage::refresh() {
  writer_->setVisible(tab() == 0);
  reader_->setVisible(tab() == 0);
  request_virtual_weights();
  spectra_->request({}, [](const WeightsSource& from, const Task& task) {
    return singular_value_plot(from, stream_spectra(*from.model, task));
  });
  joint_->request({}, [](const WeightsSource& from, const Task& task) {
    return joint_pca_plot(from, stream_spectra(*from.model, task));
  });
  clean_up_->request({}, [](const WeightsSource& from, const Task& task) {
    return clean_up_lists(from, clean_up(*from.model, kCandidates, from.seed, task), kCandidates);
  });
}

// An empty field follows the selection.
void StreamPage::request_virtual_weights() {
  const HeadId head = bench_.navigator.place().head.value_or(HeadId{});
  const std::optional<HeadId> earlier = earlier_head(head.layer);
  const auto name_in = [](QLineEdit* field, const QString& role, const std::string& usual) {
    field->setPlaceholderText(role + " " + qt(usual));
    return field->text().trimmed().isEmpty() ? usual : field->text().trimmed().toStdString();
  };
  const std::string writer = name_in(writer_, "From", earlier ? earlier->name() : "embed");
  const std::string reader = name_in(reader_, "To", head.name() + ".k");
  const QString key = qt(writer + " " + reader);
  for (AnalysisPanel* panel : {entries_, matrix_}) {
    panel->request(key, [writer, reader, listed = panel == entries_](const WeightsSource& from,
                                                                     const Task& task) {
      const Architecture& a = from.model->architecture();
      const VirtualWeights weights =
          virtual_weights(*from.model, Component::parse(writer, true, a),
                          Component::parse(reader, false, a), listed ? kListed : 0, task);
      return listed ? virtual_weight_lists(from, weights, kListed)
                    : virtual_weight_heatmap(from, weights);
    });
  }
}

}  // namespace residua::ui
