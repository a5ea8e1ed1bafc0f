#include <set>

#include "engine/analyses/discover.h"
#include "engine/analyses/patch_edge.h"
#include "engine/core/strings.h"
#include "engine/paths/selection.h"
#include "engine/units/labels.h"
#include "ui/charts/plot.h"
#include "ui/figures/breakdowns.h"
#include "ui/figures/diagram_parts.h"
#include "ui/figures/task_captions.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

QString edge_text(const StreamEdge& edge) {
  return qt(end_label(edge.from) + " → " + end_label(edge.to));
}

std::function<void(CsvWriter&)> edge_writer(const Discovery& found, Index size) {
  return [scored = found.scored, size](CsvWriter& csv) {
    csv.row("from", "to", "score");
    for (const Index number : scored->largest(size)) {
      const StreamEdge edge = scored->space.edge(number);
      csv.row(end_name(edge.from), end_name(edge.to), scored->scores[number]);
    }
  };
}

// Draws the backbone of a circuit, and counts what is folded away.
class CircuitDrawing {
 public:
  CircuitDrawing(const DiscoverAnalysis& request, const Discovery& found, FigureSource& from)
      : scored_(*found.scored),
        n_layers_(from.architecture().n_layers),
        groups_(request.named_groups(from.architecture())),
        notes_(request.notes_by_head(from.architecture())),
        labels_(read_labels(from.model()->weights_hash)),
        scores_(head_scores_of(from)),
        edges_(scored_.largest(request.size_in(found))),
        drawn_(backbone_of(scored_.space, edges_, request.shown)) {}

  Diagram make(const QString& metric) {
    node_for({Component::Kind::Unembed});
    for (const Index number : drawn_) {
      const StreamEdge edge = scored_.space.edge(number);
      const float score = scored_.scores[number];
      builder_.add_edge({edge_key(edge), edge_text(edge) + "\nScore  " + significant(score, 4),
                         node_for(edge.from), node_for(owner_of(edge.to)), edge.to.input(), score});
    }
    std::vector<Component> folded = members_of(scored_.space, edges_);
    std::erase_if(folded, [&](const Component& each) { return builder_.has(key_of_node(each)); });
    std::map<Index, QString> asides;
    for (const Component& each : folded)
      asides[each.layer] =
          QString("+%1").arg(std::ranges::count(folded, each.layer, &Component::layer));
    Diagram diagram = builder_.finish(n_layers_, "Score", asides);
    diagram.raises = "Raises the " + metric;
    diagram.lowers = "Lowers it";
    const auto has_row = [&](const Component& each) {
      return std::ranges::count(diagram.rows, QString::number(each.layer), &DiagramRow::label) > 0;
    };
    if (const Index hidden = std::ssize(edges_) - std::ssize(drawn_); hidden > 0)
      diagram.footnote =
          qt((drawn_.empty() ? "No edge reaches the logits. Folded away: " : "Folded away: ") +
             counted(hidden, "edge") + (folded.empty() ? "" : ", and " + count_components(folded)) +
             (std::ranges::any_of(folded, has_row) ? " (counted at right, for the layers drawn)."
                                                   : "."));
    return diagram;
  }

 private:
  // A model whose context is too short for the scores has none.
  static ScoresPtr head_scores_of(FigureSource& from) {
    if (from.loaded.scores) return from.loaded.scores;
    return from.architecture().n_ctx >= 5 ? from.scores() : nullptr;
  }

  const CircuitGroup* group_of(const Component& member) const {
    const auto found = std::ranges::find_if(groups_, [&](const CircuitGroup& group) {
      return std::ranges::count(group.members, member) > 0;
    });
    return found == groups_.end() ? nullptr : &*found;
  }

  QString key_of_node(const Component& member) const {
    const CircuitGroup* group = group_of(member);
    return group != nullptr ? group_key(group->name) : qt(end_label(member));
  }

  // The user's own words come first, and then the head's highest score, if that is high.
  QString role_of(HeadId head) const {
    constexpr float kLeastScore = 0.6F;
    if (notes_.contains(head)) return qt(printable(notes_.at(head)));
    if (const Label& label = label_in(labels_, {kHeadSpace, head.layer, head.head});
        !label.label.empty())
      return label_text(label);
    if (!scores_) return {};
    const HeadScore best = std::ranges::max(
        {HeadScore::Induction, HeadScore::PreviousToken, HeadScore::DuplicateToken}, {},
        [&](HeadScore score) { return scores_->of(score, head); });
    const float value = scores_->of(best, head);
    return value < kLeastScore
               ? QString()
               : QString(label_of(best)).toLower().section(' ', 0, 0) + " " + decimal(value, 2);
  }

  Index node_for(const Component& member) {
    DiagramNode node{.key = key_of_node(member), .shape = DiagramNode::Shape::Square};
    if (const CircuitGroup* group = group_of(member)) {
      QStringList names;
      double layers = 0;
      for (const Component& each : group->members) {
        names << qt(each.label());
        layers += static_cast<double>(each.layer);
      }
      node.name = qt(printable(group->name));
      node.note = names.join(" ");
      node.detail = node.name + "\n" + names.join(", ");
      node.shape = DiagramNode::Shape::Group;
      return builder_.add_node(node, std::lround(layers / static_cast<double>(names.size())));
    }
    const bool is_logits = member.kind == Component::Kind::Unembed;
    const bool is_embedding = member.kind == Component::Kind::Embed;
    node.name = is_logits ? "Logits" : is_embedding ? "Embedding" : QString(title_of(member));
    if (member.is_head()) {
      node.note = role_of(member.head());
      node.shape = DiagramNode::Shape::Round;
    }
    node.detail = (node.name + "\n" + node.note).trimmed();
    return builder_.add_node(node, is_logits ? n_layers_ : is_embedding ? -1 : member.layer);
  }

  const EdgeScores& scored_;
  Index n_layers_;
  std::vector<CircuitGroup> groups_;
  std::map<HeadId, std::string> notes_;
  Labels labels_;
  ScoresPtr scores_;
  std::vector<Index> edges_;
  std::vector<Index> drawn_;
  DiagramBuilder builder_;
};

Plot faithfulness_plot(const Discovery& found, Index chosen) {
  const auto all = static_cast<double>(found.scored->space.size());
  PlotSeries curve{.name = "Measured", .color = 0};
  PlotSeries dots{.name = "Measured", .style = PlotSeries::Style::Points, .color = 0};
  PlotSeries circuit{.name = "The circuit", .style = PlotSeries::Style::Points, .color = 1};
  for (const Index size : found.sizes) {
    const Mean own = found.faithfulness(size);
    const double error = std::isnan(own.error) ? 0 : own.error;
    const PlotPoint point{static_cast<double>(size), own.value, qt(counted(size, "edge"))};
    curve.points.push_back(point);
    curve.band.emplace_back(own.value - error, own.value + error);
    dots.points.push_back(point);
    if (size == chosen) circuit.points.push_back(point);
  }
  const double least = found.sizes.empty() ? 1 : static_cast<double>(found.sizes.front());
  const PlotSeries goal{.name = "Goal: " + decimal(Discovery::kFaithful, 2),
                        .points = {{least, Discovery::kFaithful}, {all, Discovery::kFaithful}},
                        .is_reference = true};
  const auto write = [found](CsvWriter& csv) {
    csv.row("edges", "faithfulness", "standard_error");
    for (const Index size : found.sizes)
      csv.row(size, found.faithfulness(size).value, found.faithfulness(size).error);
  };
  return {.x_title = "Edges kept",
          .y_title = "Faithfulness",
          .series = {curve, dots, goal, circuit},
          .from_zero = true,
          .write_data = write,
          .log_x = true};
}

}  // namespace

template <>
FigurePtr draw_figure(const DiscoverAnalysis& request, const Discovery& found, FigureSource& from) {
  using Drawn = DiscoverAnalysis::Figure;
  const EdgeScores& scored = *found.scored;
  const Index size = request.size_in(found);
  const QString method = label_of(request.method);
  RowColumns columns{.values = found.sets.values};
  for (const Index each : found.sizes) columns.names.push_back(counted(each, "edge"));
  const auto caption = [&](const QString& title, const char* stem) {
    return task_caption(from, title, stem,
                        found.sizes.empty() ? scored.measured : found.sets.measured, columns);
  };
  if (request.figure == Drawn::Curve)
    return plot_figure(caption("Faithfulness", "faithfulness"), faithfulness_plot(found, size));
  if (request.figure == Drawn::Edges) {
    RankedList list{.title = "Score"};
    for (const Index number : scored.largest(std::min(size, request.shown))) {
      const StreamEdge edge = scored.space.edge(number);
      list.rows.push_back({{edge_text(edge), qt(end_name(edge.from) + " → " + end_name(edge.to))},
                           scored.scores[number]});
    }
    return ranked_lists(caption("Largest edges by " + method, "edges"), {list}, 230,
                        edge_writer(found, size));
  }
  const float faithfulness = found.faithfulness(size).value;
  Diagram diagram =
      CircuitDrawing(request, found, from).make(qt(phrase_for(from.prompt_task()->metric)));
  diagram.write_data = edge_writer(found, size);
  return diagram_chart(
      caption(
          found.sizes.empty()
              ? "Scoring edges by " + method
              : "Circuit by " + method + ": " + qt(counted(size, "edge")) +
                    (std::isnan(faithfulness) ? "" : ", faithfulness " + decimal(faithfulness, 2)),
          "circuit"),
      std::move(diagram));
}

template <>
FigurePtr draw_figure(const PatchEdgeAnalysis& request, const PatchEdgeAnalysis::Found& found,
                      FigureSource& from) {
  const StreamEdge edge = request.edge(from);
  const auto row = [](const QString& label, Mean mean, bool summary) {
    return ListRow{.label = label, .value = mean.value, .summary = summary, .error = mean.error};
  };
  RankedList list{label_of(from.prompt_task()->metric),
                  {row("Clean", average(found.measured.clean), false),
                   row("Edge patched", found.values.mean(0), false),
                   row("Corrupt", average(found.measured.corrupt), false),
                   row("Exact effect", average(found.effects()), true),
                   row("Share lost", found.measured.share_of_gap(found.effects()), true)}};
  if (const std::optional<HeadInput> input = edge.to.input(); input && found.composition)
    list.rows.push_back(
        row(label_of(*input) + QString("-composition"), {*found.composition}, true));
  return ranked_lists(task_caption(from, edge_text(edge), "edge-effect", found.measured,
                                   {{"patched"}, found.values}),
                      {list}, 230);
}

}  // namespace residua::ui
