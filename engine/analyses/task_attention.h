#pragma once

#include "engine/analyses/request/task_options.h"

namespace residua {

struct TaskAttentionAnalysis {
  static constexpr About about{"task-attention", "Mean attention between a task's named positions",
                               kReadsTask};

  enum class Figure { Map, List, Head };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Map, "map"}, {List, "list"}, {Head, "head"}});
  }

  std::string from;
  std::string to;
  std::optional<HeadId> head;
  Index top = 15;
  std::optional<Figure> figure;

  void parameters(Parameters& p) {
    list_query_and_key(p, from, to);
    p("head", head, "Also this head's attention between all the named positions").presentation();
    list_top(p, top).presentation();
    list_figure(p, figure);
  }

  Figure chosen_figure() const { return figure.value_or(head ? Figure::Head : Figure::Map); }

  void resolve(Session& session) {
    figure = chosen_figure();
    refuse_if(figure == Figure::Head && !head, "this figure needs --head");
    resolve_query_and_key(from, to, session);
  }

  TaskAttention run(Session& session) const {
    return with_warnings(
        attention_over_task(session.experiment(), from, to, session.task, session.on_partial()),
        session);
  }

  Json lists_json(const TaskAttention& attention, Session& session) const {
    const Architecture& a = session.architecture();
    Json out;
    for (const HeadId id : all_heads(a))
      out["heads"].emplace_back(
          mean_json(attention.heads.mean(id.layer * a.n_heads + id.head)))["name"] = id.name();
    const Index n = head ? std::ssize(attention.positions) : 0;
    for (Index cell = 0; cell < n * n; ++cell) {
      out["between"]
          .emplace_back(
              mean_json(attention.of(head->layer * a.n_heads + head->head, cell / n, cell % n)))
          .update(
              {{"query", attention.positions[cell / n]}, {"key", attention.positions[cell % n]}});
    }
    return out;
  }

  Json to_json(const TaskAttention& attention, Session& session) const {
    Json out = measurement_json(attention.measured, session);
    out.update(lists_json(attention, session));
    out.update({{"query", from}, {"key", to}});
    return out;
  }

  std::string to_terminal(const TaskAttention& attention, Session& session) const {
    return measurement_text(attention.measured, session) + "\nAttention from " + from + " to " +
           to + ":\n" + to_ranked_tables(lists_json(attention, session), {"heads"}, top);
  }
};

}  // namespace residua
