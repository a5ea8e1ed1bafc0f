#pragma once

#include <QWidget>

#include "engine/corpus/corpus.h"
#include "engine/study/plan.h"

namespace residua::ui {

/// All that the wizard gathers.
struct StudyDraft {
  study::Plan plan;
  std::vector<study::Control> controls;
  CorpusRequest corpus;
  std::string file;

  /// The plan with its controls.
  study::Plan whole_plan() const;
};

/// One page of the wizard.
class WizardStep : public QWidget {
  Q_OBJECT

 public:
  /// Writes its part. Throws for what cannot be read.
  virtual void fill(StudyDraft& draft) const = 0;
  /// Shows what depends on the draft, whenever any step changes.
  virtual void follow(const StudyDraft&) {}
  /// Throws if the wizard should not go past it. It may read files.
  virtual void check(StudyDraft&) const {}
  /// Takes the advice to shade only the peak.
  virtual void use_peak() {}

 signals:
  void changed();
};

/// `source` is the first arm's index or model, and may be empty.
WizardStep* make_arms_step(const std::string& source);
WizardStep* make_sample_step();
WizardStep* make_hypothesis_step();
WizardStep* make_raters_step();

}  // namespace residua::ui
