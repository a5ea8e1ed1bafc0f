#include <QLineEdit>

#include "engine/analyses/clean_up.h"
#include "engine/analyses/stream_spectra.h"
#include "engine/analyses/virtual_weights.h"
#include "ui/pages/pages.h"

namespace residua::ui {
namespace {

enum class StreamTab { VirtualWeights, Spectra, CleanUp };

constexpr auto choices_of(StreamTab) {
  using enum StreamTab;
  return std::to_array<Choice<StreamTab>>({{VirtualWeights, "virtual-weights", "Virtual weights"},
                                           {Spectra, "spectra", "Embedding spectra"},
                                           {CleanUp, "clean-up", "Memory management"}});
}

/// The residual stream as a channel: who reads what is written to it, and how full it is.
class StreamPage final : public AnalysisPage {
 public:
  explicit StreamPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(weights_);
    writer_ = form_.field("Writer", &weights_.from, {}, 130, kPause);
    reader_ = form_.field("Reader", &weights_.to, {}, 130, kPause);
    writer_->setToolTip(
        "Name what writes: embed, pos, a head (L5H1), an MLP (mlp3) or a neuron (L3N100).");
    reader_->setToolTip(
        "Name what reads: a head's input (L5H1.q, L5H1.k or L5H1.v), an MLP (mlp3), a neuron "
        "(L3N100) or unembed.");
    form_.keep_zoom("matrix", matrix_);
    assemble(
        make_tabs(tab_), {{writer_, reader_}},
        {make_splitter("stream/weights", Qt::Horizontal, {{entries_, 42}, {matrix_, 58}}),
         make_splitter("stream/spectra", Qt::Horizontal, {{spectra_, 1}, {joint_, 1}}), clean_up_});
    // The page opens on this tab, but a saved view that names no tab still means the first.
    form_.set(tab_, StreamTab::Spectra);
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    if (const auto* weights = request.as<VirtualWeightsAnalysis>())
      return weights->figure == VirtualWeightsAnalysis::Figure::Matrix ? matrix_ : entries_;
    if (const auto* spectra = request.as<StreamSpectraAnalysis>())
      return spectra->figure == StreamSpectraAnalysis::Figure::Joint ? joint_ : spectra_;
    return request.as<CleanUpAnalysis>() != nullptr ? clean_up_ : nullptr;
  }

 private:
  static constexpr int kPause = 500;

  void refresh() override {
    // An empty field follows the selection.
    const HeadId head = bench_.navigator.place().head.value_or(HeadId{});
    const std::optional<HeadId> earlier = earlier_head(head.layer);
    const auto name_in = [&](QLineEdit* field, const std::string& usual) {
      field->setVisible(tab_ == StreamTab::VirtualWeights);
      field->setPlaceholderText(qt(usual));
      return field->text().trimmed().isEmpty() ? usual : field->text().trimmed().toStdString();
    };
    VirtualWeightsAnalysis weights = weights_;
    weights.from = name_in(writer_, earlier ? earlier->label() : "embed");
    weights.to = name_in(reader_, head.label() + ".k");
    entries_->request(weights);
    weights.figure = VirtualWeightsAnalysis::Figure::Matrix;
    matrix_->request(weights);
    spectra_->request(StreamSpectraAnalysis{});
    joint_->request(StreamSpectraAnalysis{StreamSpectraAnalysis::Figure::Joint});
    clean_up_->request(for_page(CleanUpAnalysis{}));
  }

  VirtualWeightsAnalysis weights_;
  StreamTab tab_ = StreamTab::VirtualWeights;
  QLineEdit* writer_;
  QLineEdit* reader_;
  AnalysisPanel* entries_ =
      (new AnalysisPanel(
           bench_, "Virtual weights", Definition::VirtualWeights,
           "A writer can be embed, pos, a head (L5H1), an MLP (mlp3) or a neuron (L3N100). A "
           "reader can be a head's input (L5H1.k), an MLP, a neuron or unembed."))
          ->fill_with_rows(ListShape{.lists = 2, .width = 250});
  AnalysisPanel* matrix_ =
      new AnalysisPanel(bench_, "The matrix", Definition::VirtualWeights,
                        "A head's own dimensions have no preferred basis, so between two heads "
                        "only the norm of this matrix has a meaning.");
  AnalysisPanel* spectra_ =
      new AnalysisPanel(bench_, "Singular values", Definition::VirtualWeights,
                        "If the values fall quickly, the embedding and the unembedding leave most "
                        "dimensions free for the layers to use.");
  AnalysisPanel* joint_ =
      new AnalysisPanel(bench_, "Joint principal axes", Definition::VirtualWeights,
                        "Where the two curves part, the embedding uses a direction that the "
                        "unembedding ignores, or the reverse.");
  AnalysisPanel* clean_up_ =
      (new AnalysisPanel(bench_, "Memory management", Definition::VirtualWeights,
                         "These neurons and heads write the opposite of what they read, which "
                         "would erase it from the residual stream."))
          ->fill_with_rows(ListShape{.lists = 2, .width = 290});
};

}  // namespace

AnalysisPage* make_stream_page(Workbench& bench) { return new StreamPage(bench); }

}  // namespace residua::ui
