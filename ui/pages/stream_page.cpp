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
                                           {Spectra, "spectra", "Spectra"},
                                           {CleanUp, "clean-up", "Clean-up"}});
}

/// The residual stream as a channel: who reads what is written to it, and how full it is.
class StreamPage final : public AnalysisPage {
 public:
  explicit StreamPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(weights_);
    writer_ = form_.field("Writer", &weights_.from, {}, 130, kPause);
    reader_ = form_.field("Reader", &weights_.to, {}, 130, kPause);
    form_.keep_zoom("matrix", matrix_);
    assemble(make_tabs(tab_), {{writer_, reader_}},
             {make_splitter(Qt::Horizontal, {{entries_, 42}, {matrix_, 58}}),
              make_splitter(Qt::Horizontal, {{spectra_, 1}, {joint_, 1}}), clean_up_});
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
    const auto name_in = [&](QLineEdit* field, const QString& role, const std::string& usual) {
      field->setVisible(tab_ == StreamTab::VirtualWeights);
      field->setPlaceholderText(role + " " + qt(usual));
      return field->text().trimmed().isEmpty() ? usual : field->text().trimmed().toStdString();
    };
    VirtualWeightsAnalysis weights = weights_;
    weights.from = name_in(writer_, "From", earlier ? earlier->name() : "embed");
    weights.to = name_in(reader_, "To", head.name() + ".k");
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
      new AnalysisPanel(bench_, "Virtual weights", "Writers: embed, pos, 5.1, mlp3, mlp3.100.");
  AnalysisPanel* matrix_ = new AnalysisPanel(
      bench_, "The matrix", "Readers: 5.1.q, 5.1.k, 5.1.v, mlp3, mlp3.100, unembed.");
  AnalysisPanel* spectra_ = new AnalysisPanel(bench_, "Singular values",
                                              "A fast fall leaves dimensions free for the layers.");
  AnalysisPanel* joint_ = new AnalysisPanel(bench_, "Joint principal axes",
                                            "Where the two part, one uses what the other ignores.");
  AnalysisPanel* clean_up_ = new AnalysisPanel(
      bench_, "Clean-up",
      "These write the opposite of what they read, which would free the stream for later layers.");
};

}  // namespace

AnalysisPage* make_stream_page(Workbench& bench) { return new StreamPage(bench); }

}  // namespace residua::ui
