#pragma once

#include <map>

#include "engine/analyses/request/session.h"
#include "ui/state/navigator.h"
#include "ui/state/prompt_store.h"

namespace residua::ui {

/// The current model's head scores, computed in the background and kept while the model is open.
class HeadScoreStore : public QObject {
  Q_OBJECT

 public:
  HeadScoreStore(JobRunner& runner, ModelStore& models, PromptStore& prompt, Navigator& navigator,
                 std::uint64_t seed);

  Job& job() { return scores_; }
  /// With no interventions, as the analyses of the weights want them.
  const ScoresPtr& scores() const { return scores_.value(); }

  /// Those of the window that can act on the random tokens, which have no named positions.
  Interventions interventions() const;
  /// The scores under them, which the maps and tables show; with none, the same as above.
  const ScoresPtr& current() const { return is_changed_ ? changed_.value() : scores(); }
  Job& current_job() { return is_changed_ ? changed_ : scores_; }

  HeadScoresRequest request() const { return {.seed = seed_, .start_token = key_.second}; }

  /// The score that colours the maps.
  HeadScore shown() const { return shown_; }
  void show(HeadScore score);

 signals:
  void changed();

 private:
  using Key = std::pair<const OpenModel*, bool>;  // and whether there is a start token

  void refresh();
  void receive();
  void follow_interventions();

  ModelStore& models_;
  PromptStore& prompt_;
  Navigator& navigator_;
  std::uint64_t seed_;
  HeadScore shown_ = HeadScore::Induction;
  Key key_;
  std::map<Key, ScoresPtr> cache_;
  Computed<HeadScores> scores_;
  bool is_changed_ = false;
  Computed<HeadScores> changed_;
};

}  // namespace residua::ui
