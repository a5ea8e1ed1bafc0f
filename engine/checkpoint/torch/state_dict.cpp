#include "engine/checkpoint/torch/state_dict.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/stored_tensor.h"
#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/core/strings.h"

namespace residua::torch {
namespace {

using Kind = Value::Kind;

constexpr std::size_t kMaxNameBytes = 512;
constexpr Index kMaxSteps = 20'000'000;

bool is_tensor(const Value& value) {
  return value.kind == Kind::Object && value.callable->text.starts_with("_rebuild");
}

// A NumPy float64, which is what TransformerLens keeps its attention scale in. Protocol 2 writes
// its bytes as Latin-1 text.
Json numpy_scalar(const Value& call) {
  const auto& arguments = call.arguments->items;
  if (arguments.size() != 2 || arguments[0]->kind != Kind::Object) return {};
  const auto& dtype = arguments[0]->arguments->items;
  if (dtype.empty() || dtype[0]->text != "f8") return {};
  std::string bytes(arguments[1]->text.substr(0, 64));
  if (arguments[1]->kind == Kind::Object && !arguments[1]->arguments->items.empty()) {
    for (auto text = arguments[1]->arguments->items[0]->text.substr(0, 64); !text.empty();) {
      const CodePoint point = first_code_point(text);
      bytes += static_cast<char>(point.value);
      text.remove_prefix(point.length);
    }
  }
  double value = 0;
  if (bytes.size() != sizeof value) return {};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

// Shared and cyclic values can make a small pickle a huge tree, so the walk has a budget.
class Search {
 public:
  Search(std::string source, std::string prefix)
      : source_(std::move(source)), prefix_(std::move(prefix)) {}

  StateDict run(const Value& root) {
    descend(root, 0);
    return found_;
  }

 private:
  std::vector<std::pair<std::string_view, const Value*>> entries(const Value* value) {
    if (value == nullptr) return {};
    auto all = value->entries();
    spend(1 + std::ssize(all) + std::ssize(value->items));
    return all;
  }

  const Value* find(const Value& value, std::string_view key) {
    for (const auto& [name, entry] : entries(&value)) {
      if (name == key) return entry;
    }
    return nullptr;
  }

  void spend(Index steps) {
    steps_ += steps;
    if (steps_ > kMaxSteps || std::ssize(found_.entries) > kMaxTensors) too_tangled();
  }

  [[noreturn]] void too_tangled() const {
    throw Error(source_, "its contents are nested or repeated past the limits",
                "Save only the model's state_dict()");
  }

  bool is_module(const Value& value) {
    return value.kind == Kind::Object && find(value, "_modules") != nullptr;
  }

  bool holds_weights(const Value& value) {
    return is_module(value) ||
           (value.is_mapping() && std::ranges::any_of(entries(&value), [](const auto& entry) {
              return is_tensor(*entry.second);
            }));
  }

  // A weight's name has a dot. A tensor without one is a loss or a random state beside them.
  bool is_set_of_weights(const Value& value) {
    return is_module(value)
               ? !entries(find(value, "_modules")).empty()
               : value.is_mapping() && std::ranges::any_of(entries(&value), [](const auto& entry) {
                   return is_tensor(*entry.second) &&
                          excerpt(entry.first).find('.') != entry.first.npos;
                 });
  }

  bool add_chosen_set(const Value& holder, int depth) {
    const std::size_t dot = prefix_.find('.');
    const Value* set = dot == prefix_.npos ? nullptr : find(holder, prefix_.substr(0, dot));
    if (set == nullptr || !is_set_of_weights(*set)) return false;
    read_config(*set);
    const std::string start = prefix_.substr(0, dot + 1);
    is_module(*set) ? add_module(*set, start, depth + 1) : add_entries(set, start);
    return true;
  }

  void descend(const Value& value, int depth) {
    if (depth > kMaxJsonDepth) too_tangled();
    read_config(value);
    if (is_module(value)) {
      add_module(value, "", depth);
      return;
    }
    if (!value.is_mapping()) throw no_weights(value);
    if (add_chosen_set(value, depth)) return;
    for (const char* key : {"state_dict", "model_state_dict", "model", "module"}) {
      const Value* inner = find(value, key);
      if (inner == nullptr || !(holds_weights(*inner) || find(*inner, "state_dict") != nullptr))
        continue;
      for (const auto& [name, entry] : entries(&value)) {
        if (entry != inner && is_set_of_weights(*entry)) found_.other_sets.push_back(excerpt(name));
      }
      descend(*inner, depth + 1);
      return;
    }
    std::vector<std::string> names;
    const Value* only = nullptr;
    bool flat = false;
    for (const auto& [name, entry] : entries(&value)) {
      flat = flat || (entry->kind == Kind::Object && !entry->is_mapping() &&
                      excerpt(name).find('.') != name.npos);
      if (!holds_weights(*entry)) continue;
      names.push_back("'" + excerpt(name) + "'");
      only = entry;
    }
    if (flat || names.empty()) {
      add_entries(&value, "");
      if (found_.entries.empty()) throw no_weights(value);
    } else if (names.size() == 1) {
      descend(*only, depth + 1);
    } else {
      throw Error(
          source_, "it holds several sets of weights: " + excerpt(join(names, ", ")),
          R"(Choose one with --config '{"tensor_prefix": "KEY."}', or save it under the key 'state_dict')");
    }
  }

  Error no_weights(const Value& value) const {
    const bool call = value.kind == Kind::Object && !value.is_mapping() && !is_tensor(value);
    return {source_,
            call ? fmt::format("its contents need the Python code '{}', and Residua runs none",
                               value.global_name())
                 : "it holds no named weights",
            "Save the model with torch.save(model.state_dict(), path)"};
  }

  void add_entries(const Value* mapping, const std::string& prefix) {
    for (const auto& [name, entry] : entries(mapping)) {
      if (entry->kind != Kind::Object || entry->is_mapping()) continue;
      spend(16);
      found_.entries[joined(prefix, name)] = entry;
    }
  }

  void add_module(const Value& module, const std::string& prefix, int depth) {
    if (depth > kMaxJsonDepth) too_tangled();
    add_entries(find(module, "_parameters"), prefix);
    add_entries(find(module, "_buffers"), prefix);
    // As in state_dict(), buffers that the module computes for itself are left out. Before
    // protocol 4, a set is pickled as a call on a list.
    const Value* computed = find(module, "_non_persistent_buffers_set");
    if (computed != nullptr && computed->kind == Kind::Object &&
        !computed->arguments->items.empty())
      computed = computed->arguments->items[0];
    for (std::size_t i = 0; computed != nullptr && i < computed->items.size(); ++i) {
      spend(16);
      found_.entries.erase(joined(prefix, computed->items[i]->text));
    }
    for (const auto& [name, child] : entries(find(module, "_modules"))) {
      add_module(*child, joined(prefix, name) + ".", depth + 1);
    }
  }

  std::string joined(const std::string& prefix, std::string_view name) const {
    if (prefix.size() + name.size() > kMaxNameBytes) too_tangled();
    return prefix + std::string(name);
  }

  void read_config(const Value& holder) {
    for (const char* key : {"cfg", "config"}) {
      const Value* config = find(holder, key);
      // A training script's own settings may sit under these names too, and mean something else.
      if (config != nullptr && find(*config, "d_head") != nullptr &&
          find(*config, "normalization_type") != nullptr)
        found_.config = to_text(settings_in(*config, true));
    }
    // nanoGPT keeps its sizes here.
    const Value* sizes = find(holder, "model_args");
    if (sizes != nullptr && find(*sizes, "n_head") != nullptr &&
        find(*sizes, "block_size") != nullptr)
      found_.config = to_text(settings_in(*sizes, true));
  }

  Json settings_in(const Value& mapping, bool open_lists) {
    Json settings = Json::object();
    for (const auto& [name, value] : entries(&mapping))
      settings[joined("", name)] = to_json(*value, open_lists);
    return settings;
  }

  Json to_json(const Value& value, bool open_lists) {
    spend(32);
    if (value.kind == Kind::Bool) return value.integer != 0;
    if (value.kind == Kind::Int) return value.integer;
    if (value.kind == Kind::Float) return value.real;
    if (value.kind == Kind::Text) return value.text.substr(0, kMaxNameBytes);
    if (value.kind == Kind::None) return {};
    if (value.kind == Kind::List && open_lists) {
      Json list = Json::array();
      for (const Value* item : value.items) list.push_back(to_json(*item, false));
      return list;
    }
    if (value.kind == Kind::Dict && open_lists) return settings_in(value, false);
    // Anything else keeps its name, so a setting that matters fails rather than takes a default.
    const bool scalar = value.kind == Kind::Object && value.callable->text == "scalar";
    const Json number = scalar ? numpy_scalar(value) : Json();
    return number.is_null() ? Json(value.global_name()) : number;
  }

  std::string source_;
  std::string prefix_;
  StateDict found_;
  Index steps_ = 0;
};

}  // namespace

StateDict find_state_dict(const Value& root, const std::string& source, const std::string& prefix) {
  return Search(source, prefix).run(root);
}

}  // namespace residua::torch
