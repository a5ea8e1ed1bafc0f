#include "ui/saved/workspace_store.h"

#include <QDir>
#include <QLockFile>
#include <QStandardPaths>
#include <QUuid>
#include <algorithm>

#include <fcntl.h>

#include "engine/checkpoint/locate.h"
#include "engine/core/strings.h"
#include "ui/saved/exported_figure.h"
#include "ui/saved/pinned_figures.h"

namespace residua::ui {
namespace {

constexpr std::chrono::seconds kCopyInterval{2};

QDir recovery_folder() {
  return {QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) +
          "/residua/recovery"};
}

std::unique_ptr<QLockFile> lock_of(const fs::path& copy) {
  auto lock = std::make_unique<QLockFile>(qt(copy.string()) + ".lock");
  // Only the death of its process frees it.
  lock->setStaleLockTime(0);
  return lock;
}

FileStamp stamp_of(const fs::path& path) {
  return is_file(path) ? File(path, O_RDONLY).stamp() : FileStamp{};
}

template <class Models>
auto* entry_for(Models& models, const OpenModel& open) {
  const auto found = std::ranges::find_if(models, [&](const NotedModel& each) {
    return each.link.weights_hash == open.model->weights_hash;
  });
  return found == models.end() ? nullptr : &*found;
}

}  // namespace

WorkspaceStore::WorkspaceStore(ModelStore& models, ViewKeeper& views, AnnotationStore& annotations)
    : models_(models), views_(views), annotations_(annotations) {
  connect(&annotations, &AnnotationStore::edited, this,
          [this](const std::string& key, const Annotation& annotation) {
            for (Pin& pin : contents_.pins) {
              if (pin.request && AnnotationStore::key_of(*pin.request, pin.weights_hash) == key)
                pin.style.annotation = annotation;
            }
            edited();
          });
  connect(&timer_, &QTimer::timeout, this, &WorkspaceStore::keep_copy);
  timer_.start(kCopyInterval);
  connect(&views, &ViewKeeper::relinked, this,
          [this](const ModelLink& from, const ModelLink& to, bool by_user) {
            // A link that still leads to its model is left alone, and opening a file never rewrites
            // it.
            if (!by_user && find_locally(from.source.model)) return;
            if (contents_.relink(from, to) && by_user) edited();
          });
  connect(&models, &ModelStore::closed, this, [this](const ModelPtr& model) {
    std::erase_if(contents_.models, [&](const NotedModel& each) {
      return each.link == link_to(*model) && each.notes.empty();
    });
  });
}

WorkspaceStore::~WorkspaceStore() = default;

WorkspaceFile WorkspaceStore::snapshot() const {
  WorkspaceFile all = contents_;
  all.view = views_.capture();
  all.annotations = annotations_.all();
  // The weights on show may be a copy of those that the file names.
  for (const NotedModel& each : all.models) {
    if (ModelLink& shown = all.view.model;
        !shown.weights_hash.empty() && each.link.weights_hash == shown.weights_hash)
      shown.source.model = each.link.source.model;
  }
  for (const ModelPtr& open : models_.all()) {
    if (entry_for(all.models, *open) == nullptr) all.models.push_back({link_to(*open)});
  }
  return all;
}

void WorkspaceStore::open(const fs::path& path) {
  try {
    replace(read_workspace(path), fs::absolute(path));
  } catch (const Error& error) {
    emit failed(error);
  }
}

void WorkspaceStore::replace(WorkspaceFile contents, const fs::path& path) {
  const FileStamp stamp = stamp_of(path);
  close();
  contents_ = std::move(contents);
  annotations_.replace(contents_.annotations);
  path_ = path;
  stamp_ = stamp;
  unsaved_ = path.empty();
  timer_.start();
  emit changed();
  std::vector<ModelLink> links(contents_.models.size());
  std::ranges::transform(contents_.models, links.begin(), &NotedModel::link);
  views_.restore(contents_.view, links);
}

void WorkspaceStore::save(const fs::path& path) {
  try {
    if (fs::absolute(path) == path_ && is_file(path_) && stamp_of(path_) != stamp_)
      throw Error(path, "something else has changed it since it was opened here",
                  "Save the workspace under another name, or open it again");
    if (fs::absolute(path) != path_ && is_file(path) &&
        fs::canonical(path).extension() != kWorkspaceExtension)
      throw Error(path, "it is not a workspace, and is not replaced", "Choose another name");
    write_workspace(path, snapshot());
    path_ = fs::absolute(path);
    stamp_ = stamp_of(path_);
    unsaved_ = false;
    emit changed();
    emit noted("Saved " + qt(path_.string()));
  } catch (const Error& error) {
    emit failed(error);
  }
}

void WorkspaceStore::close() {
  keep_copy();
  timer_.stop();
  const bool has_work = contents_.has_work() || !annotations_.all().empty();
  if (lock_ && !(unsaved_ && has_work)) QFile::remove(qt(copy_.string()));
  lock_.reset();
  copied_view_ = {};
}

void WorkspaceStore::edited() {
  unsaved_ = true;
  copied_view_ = {};
  emit changed();
}

void WorkspaceStore::keep_copy() {
  if (views_.is_busy()) return;
  const WorkspaceFile all = snapshot();
  const Json view = to_json(all.view);
  if ((all.models.empty() && !all.has_work()) || view == std::exchange(copied_view_, view)) return;
  if (unsaved_ && !path_.empty()) save(path_);
  try {
    if (!lock_) start_copy();
    write_workspace(copy_, all);
  } catch (const Error& error) {
    if (unsaved_ && all.has_work())
      emit failed(
          {"Your work would not survive a crash. " + error.problem(), "Save the workspace"});
  }
}

void WorkspaceStore::start_copy() {
  recovery_folder().mkpath(".");
  copy_ = recovery_folder()
              .filePath(QUuid::createUuid().toString(QUuid::Id128) + kWorkspaceExtension)
              .toStdString();
  lock_ = lock_of(copy_);
  lock_->tryLock();
}

std::optional<fs::path> WorkspaceStore::left_behind() const {
  for (const QFileInfo& file : recovery_folder().entryInfoList({QString("*") + kWorkspaceExtension},
                                                               QDir::Files, QDir::Time)) {
    fs::path copy = file.filePath().toStdString();
    if (lock_of(copy)->tryLock()) return copy;
  }
  return std::nullopt;
}

void WorkspaceStore::recover(const fs::path& copy) {
  try {
    replace(read_workspace(copy), {});
    // It becomes this window's own copy, so there is no moment without one.
    copy_ = copy;
    lock_ = lock_of(copy_);
    if (!lock_->tryLock()) lock_.reset();
  } catch (const Error& error) {
    emit failed(error);
  }
}

QString WorkspaceStore::note_on(HeadId head) const {
  const NotedModel* own =
      models_.current() ? entry_for(contents_.models, *models_.current()) : nullptr;
  return own != nullptr && own->notes.contains(head) ? own->notes.at(head) : QString();
}

void WorkspaceStore::set_note(HeadId head, const QString& note) {
  if (!models_.current() || note == note_on(head)) return;
  NotedModel* own = entry_for(contents_.models, *models_.current());
  if (own == nullptr) own = &contents_.models.emplace_back(NotedModel{link_to(*models_.current())});
  own->notes[head] = note;
  if (note.isEmpty()) own->notes.erase(head);
  edited();
}

void WorkspaceStore::keep_task(const QString& name, const TaskSource& task) {
  contents_.tasks[name] = task;
  if (!task.is_given()) contents_.tasks.erase(name);
  edited();
}

void WorkspaceStore::keep_circuit(const QString& name, const QString& groups) {
  contents_.circuits[name] = groups;
  if (groups.trimmed().isEmpty()) contents_.circuits.erase(name);
  edited();
}

void WorkspaceStore::add_circuit(const QString& stem, const QString& groups) {
  QString name = stem;
  for (int number = 2; contents_.circuits.contains(name) && contents_.circuits.at(name) != groups;
       ++number)
    name = stem + " " + QString::number(number);
  keep_circuit(name, groups);
  emit circuit_added(name);
  emit noted("Kept “" + name + "”. It is open under Circuit test, on the Task page.");
}

void WorkspaceStore::toggle_prompt(const QString& prompt) {
  if (contents_.prompts.removeAll(prompt) == 0) contents_.prompts << prompt;
  edited();
}

void WorkspaceStore::pin(const Figure& figure, ExportOptions style) {
  const Caption& caption = figure.caption();
  style.view = {};
  const QString title = style.title.value_or("").isEmpty() ? caption.title : *style.title;
  contents_.pins.push_back({.name = contents_.free_name(caption.file_stem),
                            .title = title,
                            .request = request_of(figure),
                            .weights_hash = caption.provenance.weights_hash,
                            .style = std::move(style),
                            .view = views_.capture_page(),
                            .drawn = detached(figure)});
  edited();
  emit noted("Pinned. Find it on the figure board, and in the Workspace menu.");
}

void WorkspaceStore::unpin(const QString& name) {
  std::erase_if(contents_.pins, [&](const Pin& pin) { return pin.name == name; });
  for (Board& board : contents_.boards) {
    if (board.pins.removeAll(name) > 0) board.style.inches.reset();
  }
  edited();
}

void WorkspaceStore::retitle(const QString& pin, const std::optional<QString>& title) {
  for (Pin& each : contents_.pins) {
    if (each.name == pin) each.style.title = title;
  }
  edited();
}

void WorkspaceStore::show(const Pin& pin) {
  if (pin.request)
    annotations_.restore(AnnotationStore::key_of(*pin.request, pin.weights_hash),
                         pin.style.annotation);
  // A panel of a figure from the command line has a request, and no view.
  const bool has_view = !pin.view.model.source.model.empty() || pin.view.place.page != Place{}.page;
  if (!views_.reopen(has_view ? std::optional(pin.view) : std::nullopt, pin.request,
                     pin.weights_hash))
    views_.restore(pin.view);
}

void WorkspaceStore::keep_board(const Board& board) {
  const auto found = std::ranges::find(contents_.boards, board.name, &Board::name);
  (found == contents_.boards.end() ? contents_.boards.emplace_back() : *found) = board;
  emit board_kept(board.name);
  edited();
}

void WorkspaceStore::remove_board(const QString& name) {
  std::erase_if(contents_.boards, [&](const Board& board) { return board.name == name; });
  edited();
}

void WorkspaceStore::add_board_of(const FigureRecord& record) {
  const auto [panels, arrangement] = panels_of(*record.figure);
  WorkspaceFile next = contents_;
  Board board{.arrangement = arrangement, .style = record.options};
  for (const FigureRecord& panel : panels) {
    Pin pin = pin_of({panel.figure, panel.options, record.path});
    const auto same = std::ranges::find_if(next.pins, [&](const Pin& other) {
      return other.request == pin.request && to_json(other.style) == to_json(pin.style) &&
             !board.pins.contains(other.name);
    });
    pin.name = same != next.pins.end() ? same->name : next.free_name(pin.name);
    if (same == next.pins.end()) next.pins.push_back(pin);
    board.pins << pin.name;
  }
  const QString stem = qt(printable(record.path.stem().string()));
  const auto same = std::ranges::find(next.boards, stem, &Board::name);
  board.name = same != next.boards.end() && same->pins == board.pins ? stem : next.free_name(stem);
  contents_ = std::move(next);
  keep_board(board);
}

}  // namespace residua::ui
