#pragma once

#include "engine/study/study.h"
#include "tests/support/fixtures.h"

namespace residua::test {

/// JSON Lines of seeded sentences, with accents, emoji, newlines and markup among their words.
std::string word_corpus(Index documents, std::uint64_t seed = 0);

/// The small GPT-2 with ReLU neurons, whose activations are `scale` times as large and whose output
/// is unchanged.
fs::path relu_model(Sandbox& sandbox, float scale = 1);

/// With the key, which only a test may look at while the study is blind.
study::Key peek_at_key(const fs::path& study);

/// Answers every item of a rater's packet, and returns its path.
fs::path answer_all(const fs::path& study, Index rater, const fs::path& folder,
                    const std::function<study::Answer(const study::Item&)>& answer);

}  // namespace residua::test
