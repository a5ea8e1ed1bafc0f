#include "ui/saved/workspace_file.h"

#include <algorithm>
#include <set>

#include "engine/core/strings.h"
#include "ui/charts/stored_values.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

constexpr const char* kWorkspaceFormat = "residua-workspace";
constexpr int kWorkspaceVersion = 1;

using Change = std::function<void(std::string&)>;

void change_paths(ModelLink& link, const Change& change) {
  for (std::string* each : {&link.source.model, &link.source.config, &link.source.tokenizer})
    change(*each);
}

void change_paths(SavedView& view, const Change& change) {
  change_paths(view.model, change);
  std::ranges::for_each(view.corpus.paths, change);
  change(view.index);
  change(view.study);
  const Json::json_pointer place("/patching/File of pairs");
  if (view.controls.contains(place) && view.controls[place].is_string())
    change(view.controls[place].get_ref<std::string&>());
}

// A command's arguments come before its options.
void change_paths(std::vector<std::string>& words, const Change& change) {
  static const std::set<std::string> kPathOptions{"--config", "--tokenizer", "--corpus", "--pairs",
                                                  "--index",  "--other",     "--model",  "--with"};
  bool arguments = true;
  for (std::size_t i = words[0] == "study" ? 2 : 1; i < words.size(); ++i) {
    arguments = arguments && !words[i].starts_with('-');
    if (arguments || kPathOptions.contains(words[i - 1])) change(words[i]);
  }
}

void change_paths(WorkspaceFile& workspace, const Change& change) {
  for (NotedModel& model : workspace.models) change_paths(model.link, change);
  for (Pin& pin : workspace.pins) {
    change_paths(pin.command, change);
    change_paths(pin.view, change);
  }
  change_paths(workspace.view, change);
}

fs::path folder_of(const fs::path& path) {
  return fs::absolute(path).lexically_normal().parent_path();
}

Json model_json(const NotedModel& model) {
  Json json = to_json(model.link);
  for (const auto& [id, note] : model.notes) json["notes"][id.name()] = note;
  return json;
}

NotedModel read_model(const JsonReader& fields) {
  NotedModel model{read_link(fields)};
  if (model.link.source.model.empty()) throw fields.invalid("model", "a name or a path");
  const JsonReader notes = fields.section_or_empty("notes");
  for (const std::string& name : notes.keys()) {
    const std::optional<HeadId> head = head_named(qt(name));
    if (!head) throw notes.invalid(name, "a head, written like 5.1");
    model.notes[*head] = read_text(notes, name);
  }
  return model;
}

Json pin_json(const Pin& pin) {
  QString command = "residua";
  for (const std::string& word : pin.command) command += " " + qt(quoted_word(word));
  return {{"name", pin.name},
          {"title", pin.title},
          {"command", command},
          {"weights_hash", pin.weights_hash},
          {"style", to_json(pin.style)},
          {"view", to_json(pin.view)}};
}

Pin read_pin(const JsonReader& given) {
  const JsonReader fields = JsonReader::of_saved(
      given.json(), given.source() + ", figure '" + excerpt(given.text("name", "")) + "'");
  Pin pin{read_text(fields, "name"), read_text(fields, "title"),
          words_of(read_text(fields, "command")), fields.text("weights_hash", "")};
  if (pin.name.isEmpty() || pin.name.contains('/') || pin.name.contains(QChar(0)))
    throw fields.invalid("name", "a file's name, with no folder");
  if (pin.command.empty()) throw fields.invalid("command", "one of Residua's");
  pin.style = read_options(fields.section_or_empty("style"));
  pin.view = read_view(fields.section_or_empty("view"));
  return pin;
}

}  // namespace

bool WorkspaceFile::has_work() const {
  return !prompts.isEmpty() || !pins.empty() ||
         std::ranges::any_of(models, [](const NotedModel& model) { return !model.notes.empty(); });
}

bool WorkspaceFile::relink(const ModelLink& from, const ModelLink& to) {
  bool found = false;
  change_paths(*this, [&](std::string& path) {
    if (path != from.source.model) return;
    path = to.source.model;
    found = true;
  });
  const auto rehash = [&](std::string& hash) {
    if (hash == from.weights_hash && !to.weights_hash.empty()) hash = to.weights_hash;
  };
  for (NotedModel& model : models) rehash(model.link.weights_hash);
  for (Pin& pin : pins) {
    rehash(pin.weights_hash);
    rehash(pin.view.model.weights_hash);
  }
  rehash(view.model.weights_hash);
  return found;
}

WorkspaceFile read_workspace(const fs::path& path) {
  const Json json = parse_json(read_text_file(path, kMaxWorkspaceBytes), path);
  const JsonReader file = JsonReader::of_saved(json, path);
  file.require_format(kWorkspaceFormat, kWorkspaceVersion);
  WorkspaceFile workspace;
  for (const JsonReader& model : file.sections("models"))
    workspace.models.push_back(read_model(model));
  workspace.prompts = read_texts(file, "prompts");
  std::set<QString> names;
  for (const JsonReader& pin : file.sections("figures")) {
    if (!names.insert(workspace.pins.emplace_back(read_pin(pin)).name).second)
      throw pin.invalid("name", "different for each figure");
  }
  workspace.view = read_view(file.section_or_empty("view"));
  change_paths(workspace, [folder = folder_of(path)](std::string& name) {
    const bool beside = !name.empty() && (is_file(folder / name) || is_folder(folder / name));
    if (beside || name.starts_with("./") || name.starts_with("../"))
      name = (folder / name).lexically_normal();
    if (name.size() > 1 && name.starts_with('/') && name.ends_with('/')) name.pop_back();
  });
  return workspace;
}

void write_workspace(const fs::path& path, WorkspaceFile workspace) {
  change_paths(workspace, [folder = folder_of(path)](std::string& name) {
    if (!name.starts_with('/')) return;
    name = fs::path(name).lexically_relative(folder);
    if (!name.starts_with("../")) name = "./" + name;
  });
  const Json json{{"format", kWorkspaceFormat},
                  {"format_version", kWorkspaceVersion},
                  {"models", array_of(workspace.models, model_json)},
                  {"prompts", workspace.prompts},
                  {"figures", array_of(workspace.pins, pin_json)},
                  {"view", to_json(workspace.view)}};
  const std::string text = to_text(json, 4) + "\n";
  if (std::ssize(text) > kMaxWorkspaceBytes)
    throw Error(path, "the workspace would be larger than " + byte_size(kMaxWorkspaceBytes),
                "Shorten the prompt, or unpin figures of long prompts");
  write_atomically(path, text);
}

}  // namespace residua::ui
