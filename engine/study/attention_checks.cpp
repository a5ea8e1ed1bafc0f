#include "engine/study/attention_checks.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/study/item_maker.h"
#include "engine/study/shading.h"

namespace residua::study {
namespace {

constexpr Index kWindowsSearched = 2000;

// A rater must be able to see the token, and a whole word is the plainest.
int plainness_of(std::string_view token) {
  const std::string_view letters = trimmed(token);
  if (letters.empty() || printable(letters) != letters) return 0;
  const bool is_word = token.front() == ' ' && letters.size() > 2 &&
                       std::ranges::all_of(letters, [](char c) { return c >= 'a' && c <= 'z'; });
  return is_word ? 2 : 1;
}

class CheckMaker {
 public:
  CheckMaker(const NeuronIndex& index, const Plan& plan)
      : index_(index), plan_(plan), shader_(index, plan), random_(mixed(plan.seed, kMostArms)) {
    index.for_each_window([&](const Window& window) {
      add(window);
      return std::ssize(windows_) < kWindowsSearched;
    });
    for (auto& [token, places] : places_) {
      random_.shuffle(places);
      tokens_.push_back(token);
      if (std::ssize(places) >= snippets_shown(plan) + examples() / 2) common_.push_back(token);
    }
    if (common_.empty() || std::ssize(tokens_) <= snippets_shown(plan) + examples()) {
      throw Error("The corpus is too small to make attention checks of",
                  "Scan more text, or plan no attention checks");
    }
    random_.shuffle(common_);
    std::ranges::stable_sort(common_, std::greater(), [&](TokenId token) {
      return plainness_of(index.token_texts()[token]);
    });
  }

  AttentionCheck make(Index number) {
    const TokenId token = common_[number % std::ssize(common_)];
    random_.shuffle(places_[token]);
    random_.shuffle(tokens_);
    std::vector<TokenId> others = tokens_;
    std::erase(others, token);
    const auto same = [&](Index i) { return snippet_at(places_[token][i]); };
    const auto other = [&](Index i) { return snippet_at(places_[others[i]].front()); };

    const bool lines_up = plan_.task == TaskKind::Intruder;
    const Index shown = snippets_shown(plan_);
    AttentionCheck check{.right = {number % 2 == 0, random_.below(shown)}};
    for (Index i = 0; i < shown; ++i) {
      const bool is_same = lines_up ? i != check.right.intruder : check.right.interpretable;
      check.item.snippets.push_back(shader_.shaded(is_same ? same(i) : other(i), 1, !lines_up));
    }
    for (Index i = 0; i < examples(); ++i)
      check.item.examples.push_back(
          shader_.plain(i < examples() / 2 ? same(shown + i) : other(shown + i)));
    random_.shuffle(check.item.examples);
    return check;
  }

 private:
  struct TokenPlace {
    Index window;
    Index position;
  };

  Index examples() const { return plan_.task == TaskKind::Spectrum ? kSpectrumExamples : 0; }

  // The last place of each token in the window, which has the most text before it.
  void add(const Window& window) {
    std::set<TokenId> seen;
    for (Index i = std::ssize(window.ids) - 1; i > 0; --i) {
      const TokenId token = window.ids[i];
      if (plainness_of(index_.token_texts()[token]) > 0 && seen.insert(token).second)
        places_[token].push_back({std::ssize(windows_), i});
    }
    windows_.push_back(window);
  }

  Snippet snippet_at(const TokenPlace& place) const {
    return {windows_[place.window], place.position, place.position, {1}};
  }

  const NeuronIndex& index_;
  const Plan& plan_;
  Shader shader_;
  Random random_;
  std::vector<Window> windows_;
  std::map<TokenId, std::vector<TokenPlace>> places_;
  std::vector<TokenId> tokens_;
  std::vector<TokenId> common_;  // Those with enough places for a whole item, plainest first.
};

}  // namespace

std::vector<AttentionCheck> make_attention_checks(const NeuronIndex& index, const Plan& plan) {
  std::vector<AttentionCheck> checks(plan.attention_checks);
  if (checks.empty()) return checks;
  CheckMaker maker(index, plan);
  for (Index i = 0; i < std::ssize(checks); ++i) checks[i] = maker.make(i);
  return checks;
}

bool passes(const Answer& answer, const CheckAnswer& right, TaskKind task) {
  return task == TaskKind::Intruder ? answer.intruder == right.intruder
                                    : answer.interpretable == right.interpretable;
}

}  // namespace residua::study
