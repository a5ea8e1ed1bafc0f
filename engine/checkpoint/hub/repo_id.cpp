#include "engine/checkpoint/hub/repo_id.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "engine/core/files.h"
#include "engine/core/strings.h"

namespace residua::hub {
namespace {

std::map<std::string, std::string> make_aliases() {
  std::map<std::string, std::string> aliases{{"gpt2-small", "gpt2"},
                                             {"gpt-neo-125m", "EleutherAI/gpt-neo-125m"}};
  const auto add_toy = [&](const std::string& stem, std::initializer_list<const char*> endings,
                           const std::string& repo) {
    for (const char* ending : endings) aliases[stem + ending] = "NeelNanda/" + repo;
  };
  const auto add_c4 = [&](const char* stem, const char* kind, int layers) {
    add_toy(fmt::format("{}-{}l", stem, layers), {"", "-new", "-c4-code"},
            fmt::format("{}_{}L{}W_C4_Code", kind, layers, std::max(512, 128 * layers)));
  };
  for (const int layers : {1, 2, 3, 4}) {
    add_c4("attn-only", "Attn_Only", layers);
    add_c4("gelu", "GELU", layers);
  }
  for (const int layers : {1, 2, 3, 4, 6, 8, 10, 12}) add_c4("solu", "SoLU", layers);
  const std::map<int, int> old_versions{{1, 9},  {2, 10},  {4, 11}, {6, 13},
                                        {8, 21}, {10, 22}, {12, 23}};
  for (const auto& [layers, version] : old_versions) {
    add_toy(fmt::format("solu-{}l", layers), {"-pile", "-old"},
            fmt::format("SoLU_{}L_v{}_old", layers, version));
  }
  for (const int layers : {1, 4}) {
    add_toy(fmt::format("solu-{}l", layers), {"-wiki", "-wiki-finetune", "-finetune"},
            fmt::format("SoLU_{}L512W_Wiki_Finetune", layers));
  }
  add_toy("attn-only", {"-demo", "-2l-demo", "-2l-induction-demo", "-2l-shortformer-6b-big-lr"},
          "Attn-Only-2L512W-Shortformer-6B-big-lr");
  return aliases;
}

std::string resolve_alias(const std::string& name) {
  static const std::map<std::string, std::string> aliases = make_aliases();
  const std::string lower = ascii_lower(name);
  if (aliases.contains(lower)) return aliases.at(lower);
  if (name.find('/') != name.npos) return name;
  if (lower.starts_with("pythia-")) return "EleutherAI/" + lower;
  if (lower.starts_with("tiny-stories-") && lower.ends_with('m') &&
      parse_index(lower.substr(13, lower.size() - 14))) {
    return fmt::format("roneneldan/TinyStories-{}M", lower.substr(13, lower.size() - 14));
  }
  return name;
}

bool is_valid_name(const std::string& name) {
  constexpr const char* kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./";
  return stays_inside(name) && name.size() < 200 && name.find_first_not_of(kAllowed) == name.npos &&
         std::ranges::count(name, '/') <= 1 && name.front() != '.' && name.back() != '/';
}

}  // namespace

std::optional<RepoId> parse_repo_id(std::string text) {
  constexpr std::string_view kSite = "https://huggingface.co/";
  if (text.starts_with(kSite)) {
    text = replace_all(text.substr(kSite.size()), "/tree/", "@");
    if (text.ends_with('/')) text.pop_back();
  }
  const auto at = text.find('@');
  RepoId id{text.substr(0, at)};
  if (at != text.npos) id.revision = text.substr(at + 1);
  if (!is_valid_name(id.name) || !stays_inside(id.revision)) return std::nullopt;
  id.name = resolve_alias(id.name);
  return id;
}

std::vector<std::string> equivalent_names(const std::string& name) {
  // The hub's first models had no organisation, and still answer to their bare names.
  for (const std::string full :
       {"openai-community/gpt2", "openai-community/gpt2-medium", "openai-community/gpt2-large",
        "openai-community/gpt2-xl", "distilbert/distilgpt2"}) {
    const std::string bare = full.substr(full.find('/') + 1);
    if (name == bare) return {bare, full};
    if (name == full) return {full, bare};
  }
  return {name};
}

}  // namespace residua::hub
