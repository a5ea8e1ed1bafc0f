#include "ui/figures/figure_source.h"

#include "engine/analyses/request/command_line.h"
#include "engine/analyses/request/registry.h"
#include "engine/core/strings.h"
#include "engine/model/spelling.h"

namespace residua::ui {
namespace {

// Null if the request is of another analysis.
template <class Own>
FigurePtr draw_as(const Request& request, const AnyResult& result, FigureSource& from) {
  if constexpr (Own::about.draws()) {
    if (const Own* own = request.as<Own>())
      return draw_figure(*own, *static_cast<const ResultOf<Own>*>(result.get()), from);
  }
  return nullptr;
}

template <class... Own>
FigurePtr draw_among(TypeList<Own...>, const Request& request, const AnyResult& result,
                     FigureSource& from) {
  for (const auto attempt : {draw_as<Own>...}) {
    if (FigurePtr figure = attempt(request, result, from)) return figure;
  }
  throw UsageError(std::string(request.about().name) + " draws no figure");
}

}  // namespace

FigurePtr FigureSource::figure(Request request, const std::function<void(const FigurePtr&)>& show,
                               const std::function<void(const AnyResult&)>& share) {
  request.resolve(*this);
  if (show)
    show_partial = [&](const AnyResult& so_far) {
      show(draw(request, so_far));
      share(so_far);
    };
  const AnyResult result = request.run(*this);
  show_partial = {};
  share(result);
  return draw(request, result);
}

FigurePtr FigureSource::draw(Request request, const AnyResult& result) {
  inputs = request.inputs;
  const Provenance provenance = request.provenance(result, *this);
  // Devices agree in float32, so only a lower precision ties the figure to one.
  const Precision precision =
      from_key<Precision>(provenance.precision).value_or(Precision::Float32);
  request.inputs.device = {precision == Precision::Float32
                               ? Device::Auto
                               : from_key<Device>(provenance.device).value_or(Device::Auto),
                           precision};
  caption_ = {.command = qt(shell_command(request.words())),
              .provenance = provenance,
              .request = to_text(request.to_json())};
  // A figure shows its interventions, and its provenance already names their dictionary.
  for (std::string& each : caption_.provenance.interventions) {
    if (names_a_feature(each)) each = with_labels(each);
  }
  return draw_among(Registry{}, request, result, *this);
}

void FigureSource::use_run(const RunPtr& run, const TokenFlowPtr& flow) {
  loaded.run = labelled_ = run;
  if (run) loaded.run_inputs = inputs.prompt = run->inputs;
  flow_ = flow;
}

Caption FigureSource::caption(const QString& title, const QString& file_stem) const {
  Caption made = caption_;
  const Index left_off = made.provenance.tokens_left_off;
  made.title =
      title + (left_off > 0 ? qt(" (" + counted(left_off, "token") + " left off the end)") : "");
  made.file_stem = file_stem;
  return made;
}

Caption FigureSource::weights_caption(const QString& title, const QString& file_stem) const {
  return caption(title + (inputs.raw_weights ? " (raw weights)" : ""), file_stem);
}

const RunPtr& FigureSource::labelled_run() {
  if (labelled_ != loaded.run)
    use_run(std::make_shared<const LabelledRun>(*loaded.run, loaded.run_inputs));
  return labelled_;
}

const TokenFlowPtr& FigureSource::flow() {
  if (const RunPtr& run = labelled_run(); !flow_) flow_ = std::make_shared<const TokenFlow>(run);
  return flow_;
}

QString FigureSource::label(Index token) {
  return qt(token_label(vocabulary().text_of(static_cast<TokenId>(token))));
}

RankedList FigureSource::token_list(const Wording& title, const std::vector<TokenValue>& tokens) {
  RankedList list{title};
  for (const auto [id, value] : tokens) {
    // A model may have outputs that it cannot read.
    const bool readable = id < architecture().d_vocab;
    list.rows.push_back({label(id),
                         value,
                         {.token = readable ? std::optional(id) : std::nullopt},
                         QString("id %1").arg(id)});
  }
  return list;
}

HeatmapAxis FigureSource::token_axis(const Wording& title, std::span<const TokenId> tokens) {
  HeatmapAxis axis{title};
  for (const TokenId id : tokens) axis.labels.push_back(label(id));
  return axis;
}

}  // namespace residua::ui
