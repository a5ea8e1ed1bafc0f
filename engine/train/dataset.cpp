#include "engine/train/dataset.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/locate.h"
#include "engine/core/digest.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/text/tokenizer_files.h"
#include "engine/train/bpe_trainer.h"

namespace residua::train {
namespace {

Random random_for(std::uint64_t seed, std::uint64_t purpose, Index count) {
  return Random((seed * 2 + purpose) * 0x9E3779B97F4A7C15 + count);
}

}  // namespace

Dataset::Dataset(const DataRecipe& recipe, Index n_ctx, const Task& task)
    : n_ctx_(n_ctx), repeated_rows_(recipe.repeated_rows) {
  if (recipe.corpus.paths.empty())
    throw Error("The recipe names no corpus", "Set data.corpus, or give one with --corpus");
  require_rereadable(recipe.corpus);
  for (const std::string& path : recipe.corpus.paths) {
    if (!is_file(path) && !is_folder(path)) {
      throw Error(path, "there is no such file or folder",
                  "Give your own text with --corpus. For a bundled recipe, gather_text.py beside "
                  "it writes the original");
    }
  }
  choose_tokenizer(recipe, task);
  // A start token in the text is trained on where it stands, like those put between documents.
  const TokenCorpus corpus =
      tokenize_corpus({vocabulary_.size, vocabulary_.tokenizer}, recipe.corpus, task);
  notes_ = corpus.report.notes;
  ids_.reserve(corpus.ids.size() + corpus.ends.size());
  for (Index i = 0; i < std::ssize(corpus.ends); ++i) {
    if (i > 0) ids_.push_back(*vocabulary_.start_token);
    ids_.insert(ids_.end(), corpus.document(i).begin(), corpus.document(i).end());
  }
  hash_ = sha256({reinterpret_cast<const char*>(ids_.data()), ids_.size() * sizeof(TokenId)});

  const Index windows = tokens() / n_ctx;
  if (windows < 2) {
    throw Error(fmt::format("The corpus has {}, and training needs two rows of {}",
                            counted(tokens(), "token"), grouped(n_ctx)),
                "Use more text, or a shorter context");
  }
  const Index held = std::clamp<Index>(windows / 10, 1, recipe.held_out_rows);
  for (Index window = 0; window < windows; ++window)
    ((window + 1) * held / windows > window * held / windows ? held_out_ : trained_)
        .push_back(window);
}

void Dataset::choose_tokenizer(const DataRecipe& recipe, const Task& task) {
  if (recipe.tokenizer.empty()) {
    const Json trained = train_bpe(recipe.corpus, recipe.vocabulary, task);
    const auto tokenizer = std::make_shared<const Tokenizer>(trained, "the trained tokenizer");
    vocabulary_ = {tokenizer->size(), tokenizer, 0};
    files_.emplace_back("tokenizer.json", to_text(trained));
  } else {
    const TokenizerFiles given = read_tokenizer(locate_tokenizer(recipe.tokenizer, task));
    vocabulary_ = {given.tokenizer->size(), given.tokenizer, given.start_token};
    for (const char* usual : {kStartToken, "<|endoftext|>", "<s>", "<bos>"}) {
      if (!vocabulary_.start_token) vocabulary_.start_token = given.tokenizer->id_of(usual);
    }
    if (!vocabulary_.start_token) {
      throw Error(
          given.path, "the tokenizer names no start token",
          "Give it a bos_token in a tokenizer_config.json beside it, or let one be trained");
    }
    const bool split = given.path.filename() == "vocab.json";
    files_.emplace_back(split ? "vocab.json" : "tokenizer.json",
                        read_file(given.path, kMaxJsonBytes));
    if (split)
      files_.emplace_back("merges.txt",
                          read_file(given.path.parent_path() / "merges.txt", kMaxJsonBytes));
  }
  const std::string start = vocabulary_.text_of(*vocabulary_.start_token);
  files_.emplace_back("tokenizer_config.json",
                      to_text(Json{{"tokenizer_class", "PreTrainedTokenizerFast"},
                                   {"bos_token", start},
                                   {"eos_token", start}},
                              2) +
                          "\n");
}

std::string Dataset::summary(const Schedule& schedule) const {
  return fmt::format(
      "The corpus has {}, in a vocabulary of {}. Training makes {:.2f} passes through it.",
      counted(tokens(), "token"), grouped(vocabulary_.size),
      static_cast<double>(schedule.steps * schedule.rows) / static_cast<double>(trained_.size()));
}

Row Dataset::row_at(Index first, Index length) const {
  Row row(length + 1, *vocabulary_.start_token);
  std::copy_n(ids_.begin() + first, length, row.begin() + 1);
  return row;
}

std::vector<Row> Dataset::held_out() const {
  std::vector<Row> rows(held_out_.size());
  std::ranges::transform(held_out_, rows.begin(),
                         [&](Index window) { return row_at(window * n_ctx_, n_ctx_); });
  return rows;
}

std::vector<Row> Dataset::batch(std::uint64_t seed, Index step, Index rows, Index pieces) {
  const Index length = n_ctx_ / pieces;
  std::vector<Row> batch(rows * pieces);
  Random random = random_for(seed, 1, step);
  for (Index i = 0; i < rows * pieces; ++i) {
    const Index drawn = (step - 1) * rows + i / pieces;
    if (const std::pair wanted(seed, drawn / std::ssize(trained_)); order_of_ != wanted) {
      order_ = trained_;
      random_for(seed, 0, wanted.second).shuffle(order_);
      order_of_ = wanted;
    }
    Row& row = batch[i] =
        row_at(order_[drawn % std::ssize(trained_)] * n_ctx_ + i % pieces * length, length);
    if (random.uniform(0, 1) >= repeated_rows_ || length < 8) continue;
    // Spans of many lengths that start anywhere, so that positions alone do not predict them.
    const Index period = 3 + random.below(length / 2 - 2);
    for (Index at = 1 + random.below(length / 4) + period; at <= length; ++at)
      row[at] = row[at - period];
  }
  return batch;
}

}  // namespace residua::train
