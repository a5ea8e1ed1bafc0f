#pragma once

#include <QTimer>

#include "ui/saved/view_keeper.h"
#include "ui/saved/workspace_file.h"

class QLockFile;

namespace residua::ui {

/// The open workspace. Once it has a file, notes, prompts, tasks, circuits and pins go into that as
/// they change. Until the window closes properly, a copy of everything is also kept for recovery.
class WorkspaceStore : public QObject {
  Q_OBJECT

 public:
  WorkspaceStore(ModelStore& models, ViewKeeper& views, AnnotationStore& annotations);
  ~WorkspaceStore() override;

  const fs::path& path() const { return path_; }
  const WorkspaceFile& contents() const { return contents_; }

  void open(const fs::path& path);
  void save(const fs::path& path);
  /// The window is closing. Work that is in no file stays to be recovered.
  void close();

  /// Of the current model.
  QString note_on(HeadId head) const;
  void set_note(HeadId head, const QString& note);
  /// Keeps it, or forgets it.
  void toggle_prompt(const QString& prompt);
  /// In place of any that has this name. With no task, or no groups, that one is forgotten.
  void keep_task(const QString& name, const TaskSource& task);
  void keep_circuit(const QString& name, const QString& groups);
  /// Keeps it under a new name that begins with `stem`, and says so.
  void add_circuit(const QString& stem, const QString& groups);
  void pin(const Figure& figure, ExportOptions style);
  void unpin(const QString& name);
  /// The title that a pin is drawn with; unset for the figure's own.
  void retitle(const QString& pin, const std::optional<QString>& title);
  /// Shows the view that made a pin, with its annotation.
  void show(const Pin& pin);

  /// In place of any that has its name.
  void keep_board(const Board& board);
  void remove_board(const QString& name);
  /// Pins the panels of an exported figure, and adds a board of them.
  void add_board_of(const FigureRecord& record);

  /// The newest copy that a window which is gone has left.
  std::optional<fs::path> left_behind() const;
  void recover(const fs::path& copy);
  /// Writes the copy now, if anything has changed.
  void keep_copy();

 signals:
  void changed();
  void board_kept(const QString& name);
  void circuit_added(const QString& name);
  void noted(const QString& text);
  void failed(const residua::Error& error);

 private:
  WorkspaceFile snapshot() const;
  void replace(WorkspaceFile contents, const fs::path& path);
  void edited();
  void start_copy();

  ModelStore& models_;
  ViewKeeper& views_;
  AnnotationStore& annotations_;
  WorkspaceFile contents_;
  fs::path path_;
  FileStamp stamp_;  // of the file, as last read or written here
  bool unsaved_ = false;
  fs::path copy_;
  std::unique_ptr<QLockFile> lock_;
  Json copied_view_;
  QTimer timer_;
};

}  // namespace residua::ui
