#include "ui/state/recent_models.h"

#include <QSettings>

#include "ui/charts/theme.h"

namespace residua::ui {
namespace {

constexpr int kSettingsVersion = 1;
constexpr std::size_t kMaxRecent = 8;

}  // namespace

std::vector<OpenRequest> recent_models() {
  QSettings settings;
  const auto text = [&](const char* key) { return settings.value(key).toString().toStdString(); };
  const int count = settings.beginReadArray("recent");
  std::vector<OpenRequest> recent;
  for (int i = 0; i < std::min<int>(count, kMaxRecent); ++i) {
    settings.setArrayIndex(i);
    if (!text("model").empty())
      recent.push_back({text("model"), text("config"), text("tokenizer")});
  }
  return recent;
}

void remember_model(const OpenRequest& source) {
  std::vector<OpenRequest> recent = recent_models();
  std::erase_if(recent, [&](const OpenRequest& old) { return old.model == source.model; });
  recent.insert(recent.begin(), source);
  recent.resize(std::min(recent.size(), kMaxRecent));
  set_recent_models(recent);
}

void set_recent_models(const std::vector<OpenRequest>& recent) {
  QSettings settings;
  settings.remove("recent");
  settings.setValue("format_version", kSettingsVersion);
  settings.beginWriteArray("recent");
  for (int i = 0; i < std::ssize(recent); ++i) {
    settings.setArrayIndex(i);
    settings.setValue("model", qt(recent[i].model));
    settings.setValue("config", qt(recent[i].config));
    settings.setValue("tokenizer", qt(recent[i].tokenizer));
  }
  settings.endArray();
}

}  // namespace residua::ui
