#include <QClipboard>
#include <QDir>
#include <QGuiApplication>
#include <QMenu>

#include "engine/analyses/request/command_line.h"
#include "ui/charts/painting.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

/// Opens and saves workspaces, and lists the pinned figures.
class WorkspaceMenu final : public QMenu {
 public:
  WorkspaceMenu(Workbench& bench, QWidget* window, const std::function<void()>& pin_figure)
      : QMenu("&Workspace", window), bench_(bench), window_(window) {
    addAction("&Open a workspace or an exported figure…", this, [this] {
      ask_for_paths(window_, "Open a workspace, or an SVG or PNG from Residua", Wanted::File,
                    [this](const QStringList& paths) {
                      const fs::path path = paths[0].toStdString();
                      format_of(path) ? bench_.open({path}) : bench_.workspace.open(path);
                    });
    });
    addAction("&Save the workspace", this, [this] {
      const fs::path path = bench_.workspace.path();
      path.empty() ? save_as() : bench_.workspace.save(path);
    })->setShortcut({"Ctrl+S"});
    addAction("Save the workspace &as…", this, &WorkspaceMenu::save_as)
        ->setShortcut({"Ctrl+Shift+S"});
    addSeparator();
    addAction("&Pin this figure", this, pin_figure)->setShortcut({"Ctrl+P"});
    pins_ = addMenu("Pinned &figures");
    unpin_ = addMenu("&Unpin");
    redraw_ =
        addAction("&Copy the command that redraws them all", this, &WorkspaceMenu::ask_to_redraw);
    connect(&bench.workspace, &WorkspaceStore::changed, this, &WorkspaceMenu::list_pins,
            Qt::QueuedConnection);
    list_pins();
  }

 private:
  void save_as() {
    const fs::path& path = bench_.workspace.path();
    ask_for_paths(
        window_, "Save the workspace", Wanted::NewFile,
        [this](const QStringList& paths) { bench_.workspace.save(paths[0].toStdString()); },
        path.empty() ? QDir::current().filePath(QString("work") + kWorkspaceExtension)
                     : qt(path.string()));
  }

  void list_pins() {
    const std::vector<Pin>& pins = bench_.workspace.contents().pins;
    pins_->clear();
    unpin_->clear();
    for (const Pin& pin : pins) {
      const QString text = literal_caption(shortened(pin.title, 60) + "  (" + pin.name + ")");
      pins_->addAction(text, this, [this, pin] { bench_.workspace.show(pin); });
      unpin_->addAction(text, this, [this, name = pin.name] { bench_.workspace.unpin(name); });
    }
    for (QAction* action : {pins_->menuAction(), unpin_->menuAction(), redraw_})
      action->setEnabled(!pins.empty());
  }

  void ask_to_redraw() {
    const fs::path path = bench_.workspace.path();
    if (path.empty()) return save_as();
    bench_.workspace.save(path);
    QGuiApplication::clipboard()->setText(
        qt(shell_command({"redraw", path, "-o", path.parent_path() / "figures"})));
    emit bench_.exporter.done("Copied the command");
  }

  Workbench& bench_;
  QWidget* window_;
  QMenu* pins_;
  QMenu* unpin_;
  QAction* redraw_;
};

}  // namespace

QMenu* make_workspace_menu(Workbench& bench, QWidget* window,
                           const std::function<void()>& pin_figure) {
  return new WorkspaceMenu(bench, window, pin_figure);
}

}  // namespace residua::ui
