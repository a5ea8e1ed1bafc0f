#pragma once

#include "engine/units/features/fit_check.h"
#include "ui/state/prompt_store.h"

namespace residua::ui {

/// The open dictionary, which is of the current model and goes with it.
class DictionaryStore : public QObject {
  Q_OBJECT

 public:
  DictionaryStore(JobRunner& runner, ModelStore& models, PromptStore& prompt);

  /// At the user's wish. A failure leaves the open one as it was.
  void open(const DictionaryRequest& request) { start(request, true); }
  /// For one that a saved file names. It downloads nothing, and leaves the prompt as it is.
  void reopen(const DictionaryRequest& request) { start(request, false); }
  void close();

  /// Null if there is none.
  const DictionaryPtr& current() const { return current_; }
  /// That of its features' space; empty if there is none.
  std::string key() const { return current_ ? current_->key() : ""; }
  DictionaryRequest request() const {
    return current_ ? current_->files().request : DictionaryRequest{};
  }
  const FitCheck& fit() const { return fit_; }
  Job& opening() { return opening_; }

 signals:
  void changed();
  /// After `changed`, if it came from `open`.
  void opened();

 private:
  void start(const DictionaryRequest& request, bool by_user);
  void set(DictionaryPtr dictionary, FitCheck fit);

  ModelStore& models_;
  PromptStore& prompt_;
  DictionaryPtr current_;
  FitCheck fit_;
  std::string weights_hash_;  // of the model that it was opened for
  Job opening_;
};

}  // namespace residua::ui
