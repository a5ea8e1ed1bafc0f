#pragma once

#include "ui/panels/figure_panel.h"
#include "ui/widgets/notes_label.h"

namespace residua::ui {

/// How a figure's ranked lists are laid out, which decides how many rows fit.
struct ListShape {
  int lists = 1;         ///< They stand side by side where there is room, and otherwise wrap.
  int width = 210;       ///< The least that one list takes.
  int other_rows = 0;    ///< Totals and the like, below the ranked rows.
  bool is_slow = false;  ///< A new length would take too long, so it is not asked for on a resize.
};

/// The figure of a request, made off the GUI thread and only while it is in sight.
class AnalysisPanel : public FigurePanel {
  Q_OBJECT

 public:
  using Show = std::function<void(const FigurePtr&)>;
  using Make = std::function<FigurePtr(FigureSource&, const Show&)>;

  /// In the `Sweep` lane, the work goes on when the panel is hidden, until a sweep that is in sight
  /// needs the lane.
  AnalysisPanel(Workbench& bench, const QString& name, std::optional<Definition> definition,
                const QString& hint = {}, Lane lane = Lane::Analysis);

  /// From now on, a request's `top` is replaced by the number of rows that fit, unless the panel
  /// was opened on that request. Returns the panel.
  AnalysisPanel* fill_with_rows(std::optional<ListShape> shape = ListShape{});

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

  /// The request that `result` belongs to. There is one whenever there is a result.
  const std::optional<Request>& running() const { return running_; }
  /// As much as there is of the result, if the panel is running a request of this kind.
  template <class Own>
  const ResultOf<Own>* result() const {
    const bool is_own = running_ && running_->as<Own>() != nullptr;
    return is_own ? static_cast<const ResultOf<Own>*>(result_.get()) : nullptr;
  }

 signals:
  /// Its request has more of its result, or its job has changed state.
  void advanced();
  /// Another number of rows would now fit, so the page should ask again.
  void room_changed();

 protected:
  void hideEvent(QHideEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  Request with_dictionary(Request request) const;
  /// Notes what the page asks for, and returns the request to show.
  Request take(const Request& given);
  Index rows_that_fit() const;
  void start(const Request& request, Index revision);
  void draw_from(AnalysisPanel& leader, const Request& request);
  void draw_later(const Request& request, const AnyResult& result, Index revision);
  void show_nothing(std::initializer_list<Job*> jobs, const QString& why);
  void take_result(const AnyResult& result);

  QLabel* kept_ = make_paragraph({}, "warning");
  NotesLabel* notes_ = new NotesLabel;
  std::optional<ListShape> list_shape_;
  Index rows_ = 0;  // that were last asked for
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
