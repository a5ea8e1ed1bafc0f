#pragma once

#include "ui/charts/panels.h"
#include "ui/figures/figure_options.h"
#include "ui/saved/view.h"
#include "ui/state/annotation_store.h"

namespace residua::ui {

constexpr const char* kWorkspaceExtension = ".residua";
constexpr Index kMaxWorkspaceBytes = 20'000'000;

struct NotedModel {
  ModelLink link;
  std::map<HeadId, QString> notes;
};

/// A figure to come back to, or to draw again.
struct Pin {
  QString name;  ///< Of its file. No other pin has the same.
  QString title;
  std::optional<Request> request;
  std::string weights_hash;
  ExportOptions style;
  SavedView view;
  /// Version 1 let a command be edited by hand. These keep its options of style, and the command
  /// itself if it gave no request.
  FigureOptions flags;
  std::string command;
  FigurePtr drawn;  ///< As it was pinned, if that was in this window. It is not saved.
};

/// Pinned figures that are arranged as one.
struct Board {
  QString name;      ///< Of its file. No pin or other board has the same.
  QStringList pins;  ///< Their names, in the order of their letters.
  PanelArrangement arrangement;
  ExportOptions style;  ///< With no size, it has that of a preset.
};

/// Here paths are absolute. In the file they are relative to its folder.
struct WorkspaceFile {
  std::vector<NotedModel> models;
  QStringList prompts;
  std::map<QString, TaskSource> tasks;  ///< Those made of templates, by name.
  std::map<QString, QString> circuits;  ///< By name. Each has a line for each of its groups.
  std::vector<Pin> pins;
  std::vector<Board> boards;
  Annotations annotations;
  SavedView view;

  /// `stem`, or that with a number if a pin or a board has the name.
  QString free_name(const QString& stem) const;

  /// Whether it holds anything that the user made, and not only where they were.
  bool has_work() const;
  /// Points all that named the model `from` at `to`. With no hash, `to` must have the same weights.
  /// Returns whether anything did.
  bool relink(const ModelLink& from, const ModelLink& to);
  /// Throws if writing `output` would replace a file that a pinned figure reads.
  void require_not_input(const fs::path& output);
};

WorkspaceFile read_workspace(const fs::path& path);
/// Atomically.
void write_workspace(const fs::path& path, WorkspaceFile workspace);

}  // namespace residua::ui
