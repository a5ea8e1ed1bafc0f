#pragma once

#include "ui/panels/figure_panel.h"
#include "ui/widgets/notes_label.h"

namespace residua::ui {

/// The figure of a request, made off the GUI thread and only while it is in sight.
class AnalysisPanel : public FigurePanel {
  Q_OBJECT

 public:
  using Show = std::function<void(const FigurePtr&)>;
  using Make = std::function<FigurePtr(FigureSource&, const Show&)>;

  /// In the `Sweep` lane, the work goes on when the panel is hidden, until a sweep that is in sight
  /// needs the lane.
  AnalysisPanel(Workbench& bench, const QString& name, const QString& hint = {},
                Lane lane = Lane::Analysis);

  /// Does nothing if the panel is hidden, or the request and `revision` are as they were last time.
  /// It waits for the prompt's run if it needs that.
  void request(const Request& asked, Index revision = 0);
  /// With the window's model, prompt and settings for its inputs.
  template <class Own>
    requires requires { Own::about; }
  void request(Own own, Index revision = 0) {
    request(Request(std::move(own), bench_.inputs()), revision);
  }
  /// For another figure of the result that `leader` is computing: it is drawn from that result, and
  /// fills in with it. Call it after the leader's own `request`.
  void request_beside(AnalysisPanel& leader, const Request& asked);
  /// For a request whose result is at hand. `revision` tells its partial results apart.
  void request_with(const Request& asked, const AnyResult& result, Index revision);
  /// Draws a resolved request's result at once, for a figure that follows the pointer.
  void show_result(const Request& asked, const AnyResult& result, FigureSource from);
  /// For a figure that no request draws. `key` stands for all that `make` depends on.
  void compute(const std::string& key, FigureSource from, const Make& make);
  /// Shows no figure. The first of `jobs` that has not succeeded is the reason, else `why`.
  void wait_for(std::initializer_list<Job*> jobs, const QString& why);

  /// Shows exactly this, even what the page has no control for, until the page asks for something
  /// other than it first does.
  void open(std::optional<Request> request);
  const std::optional<Request>& opened() const { return opened_; }
  /// What the page itself last asked for.
  const std::optional<Request>& asked() const { return asked_; }

 signals:
  /// Its request has more of its result, or its job has changed state.
  void advanced();

 protected:
  void hideEvent(QHideEvent* event) override;

 private:
  void take(const Request& asked);
  void start(const Request& request, Index revision);
  void draw_from(AnalysisPanel& leader, const Request& request);
  void draw_later(const Request& request, const AnyResult& result, Index revision);
  void show_nothing(std::initializer_list<Job*> jobs, const QString& why);
  void take_result(const AnyResult& result);

  QLabel* kept_ = make_paragraph({}, "warning");
  NotesLabel* notes_ = new NotesLabel;
  std::string key_;
  std::optional<Request> opened_;
  std::optional<Request> asked_;
  AnyResult drawn_;                 // by `show_result`
  std::optional<Request> running_;  // what decides `result_`
  AnyResult result_;                // so far
  Index results_taken_ = 0;
  QMetaObject::Connection following_;
  Computed<FigurePtr> figure_;
};

}  // namespace residua::ui
