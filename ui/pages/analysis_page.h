#pragma once

#include <QStackedWidget>
#include <QTimer>

#include "ui/pages/request_page.h"
#include "ui/panels/analysis_panel.h"

namespace residua::ui {

/// A page of analyses of what the window has open. While it is in sight, any change of state or of
/// its controls leads to one `refresh`, in which it asks for its figures.
class AnalysisPage : public RequestPage {
  Q_OBJECT

 public:
  /// A change has been made, and its figures have not been asked for yet.
  bool is_pausing() const { return pending_.isActive(); }

  void restore(const Json& saved) override;
  AnalysisPanel* panel_for(const Request& request) const override = 0;
  void open(Request request) override;
  /// The request that a panel in sight was opened with, if it is still showing it.
  std::optional<Request> opened() const override;
  std::optional<HeadShading> head_shading() const override;

 protected:
  explicit AnalysisPage(Workbench& bench);

  /// Called with a model open, unless the page needs none.
  virtual void refresh() = 0;
  virtual bool needs_model() const { return true; }
  /// Sets what `open` cannot know of: the page's own options, and the rest of the selection.
  virtual void adopt(const Request&, Place&) {}
  void showEvent(QShowEvent* event) override;
  void schedule() { pending_.start(0); }

  /// `rows` are toolbars, the first beside the tabs. Each control is given its name as a label.
  /// `bodies` are in the order of the tabs' table of choices, unless all tabs have the same one.
  /// Any `side` stands beside every tab.
  void assemble(Segments* tabs, const std::vector<std::vector<QWidget*>>& rows,
                const std::vector<QWidget*>& bodies, QWidget* side = nullptr);

  /// While `panel` is in sight, the model map shows what `shade` makes of its result.
  template <class Own, class Shade>
  void shade_map_from(AnalysisPanel* panel, Shade shade) {
    connect(panel, &AnalysisPanel::advanced, this, [this, panel, shade] {
      // As in the panel, the last result stays until the next has come.
      if (const auto* result = panel->template result<Own>()) {
        shadings_[panel] = shade(*result);
      } else if (!panel->canvas().figure()) {
        shadings_.erase(panel);
      }
      emit head_shading_changed();
    });
  }

  template <class Tab>
  Segments* make_tabs(Tab& tab) {
    return form_.segments("View", form_.option("tab", tab));
  }
  /// The same, with the tab kept in the history, where other pages can set it too.
  template <class Tab>
  Segments* make_tabs(Tab& tab, Tab Place::* kept) {
    Segments* made = make_tabs(tab);
    form_.on_change(&tab, [this, &tab, kept] {
      Place place = bench_.navigator.place();
      if (std::exchange(place.*kept, tab) != tab) bench_.navigator.go(place);
    });
    connect(&bench_.navigator, &Navigator::moved, this,
            [this, &tab, kept] { form_.set(tab, bench_.navigator.place().*kept); });
    return made;
  }

  /// Calls `slot` when the open model has other weights than the last, and not for another device.
  void on_new_weights(std::function<void()> slot);

  /// The selected head. If there is none, the panels say so.
  std::optional<HeadId> head_for(std::initializer_list<AnalysisPanel*> panels);
  /// Whether the task has been read. If not, the panels say why.
  bool has_task_for(std::initializer_list<AnalysisPanel*> panels);
  /// The head that one in `layer` is best read through: the selected partner if that is earlier,
  /// and otherwise the best previous-token head before it.
  std::optional<HeadId> earlier_head(Index layer) const;
  /// The window's corpus, if one has been read.
  CorpusRequest corpus() const;

  Workbench& bench_;

 private:
  QStackedWidget* stack_;
  QTimer pending_;
  std::map<const AnalysisPanel*, std::optional<HeadShading>> shadings_;
};

}  // namespace residua::ui
