#include "engine/study/one_token.h"

#include <algorithm>

namespace residua::study {
namespace {

std::vector<std::string> marked_texts(const std::vector<Passage>& passages) {
  std::vector<std::string> texts(passages.size());
  std::ranges::transform(passages, texts.begin(),
                         [](const Passage& each) { return each.spans[each.marked].text; });
  return texts;
}

auto count_among(const std::vector<std::string>& texts) {
  return [&texts](const std::string& text) { return std::ranges::count(texts, text); };
}

Answer one_token_answer(const Item& item, TaskKind task) {
  Answer answer{.id = item.id, .by = "the one-token script"};
  const std::vector<std::string> peaks = marked_texts(item.snippets);
  if (task == TaskKind::Intruder) {
    answer.intruder = std::ranges::min_element(peaks, {}, count_among(peaks)) - peaks.begin();
    return answer;
  }
  const bool has_rule = is_one_token(peaks);
  answer.interpretable = has_rule;
  if (!has_rule) return answer;
  const std::string& token = *std::ranges::max_element(peaks, {}, count_among(peaks));
  answer.rule = "the token “" + token + "”";
  for (const std::string& text : marked_texts(item.examples)) answer.fits.push_back(text == token);
  return answer;
}

}  // namespace

bool is_one_token(const std::vector<std::string>& peaks) {
  return std::ranges::any_of(peaks, [&](const std::string& token) {
    return 5 * std::ranges::count(peaks, token) >= 4 * std::ssize(peaks);
  });
}

std::optional<bool> is_one_token(const Study& study, Index item) {
  const std::optional<bool>& stored = study.key().items[item].one_token;
  if (stored || study.plan().task != TaskKind::Rating) return stored;
  return is_one_token(marked_texts(study.items()[item].snippets));
}

Index answer_by_one_token(Packet& packet) {
  std::vector<Answer> answers;
  for (const Item& item : packet.items()) {
    if (packet.answer_to(item.id) == nullptr)
      answers.push_back(one_token_answer(item, packet.cover().task));
  }
  return packet.record(std::move(answers));
}

}  // namespace residua::study
