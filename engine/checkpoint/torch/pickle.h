#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/types.h"

namespace residua::torch {

constexpr Index kMaxPickleValues = 5'000'000;
constexpr Index kMaxPickleOpcodes = 50'000'000;

/// One Python value. Nothing is ever called or imported: a call is only recorded, as an `Object`.
/// Values may refer to each other in cycles.
struct Value {
  enum class Kind : std::uint8_t {
    None,
    Bool,
    Int,
    Float,
    Text,        ///< Strings and bytes.
    List,        ///< Lists, tuples and sets.
    Dict,        ///< `items` holds keys and values in turn.
    Global,      ///< `module` and `text` name it.
    Object,      ///< The call of `callable` on `arguments`; `items` is what was set on it.
    Persistent,  ///< A reference to something outside the pickle, described by `arguments`.
  };

  Kind kind = Kind::None;
  Index integer = 0;
  double real = 0;
  std::string_view text;
  std::string_view module;
  std::vector<const Value*> items;
  const Value* callable = nullptr;
  const Value* arguments = nullptr;
  const Value* state = nullptr;

  /// "torch.FloatStorage", for a `Global` or for the function that an `Object` calls.
  std::string global_name() const;
  /// A `Dict`, or one of the dictionary types of `collections`.
  bool is_mapping() const;
  /// A mapping's entries with text keys, or an object's attributes.
  std::vector<std::pair<std::string_view, const Value*>> entries() const;
  const Value* find(std::string_view key) const;
};

/// Reads pickles of protocols 2 to 5, and owns their values, which point into the bytes.
class PickleReader {
 public:
  PickleReader(std::string_view bytes, std::string source)
      : rest_(bytes), source_(std::move(source)) {}

  /// The next pickle in the bytes.
  const Value& read();
  std::string_view rest() const { return rest_; }
  const std::deque<Value>& values() const { return values_; }

 private:
  [[noreturn]] void fail(const std::string& why) const;
  std::string_view take(std::uint64_t count);
  std::uint64_t take_unsigned(int bytes);
  std::string_view take_line();

  Value& push(Value::Kind kind);
  void push_integer(std::string_view little_endian);
  Value& top();
  Value& pop();
  std::vector<const Value*> pop_items(std::size_t count);
  std::vector<const Value*> pop_marked();
  void extend_top(const std::vector<const Value*>& items, bool pairs);
  void memoize(std::uint64_t slot);

  bool run_literal(unsigned char opcode);
  bool run_container(unsigned char opcode);
  bool run_object(unsigned char opcode);
  bool run_stack(unsigned char opcode);

  std::string_view rest_;
  std::string source_;
  std::deque<Value> values_;
  std::vector<Value*> stack_;
  std::vector<std::size_t> marks_;
  std::vector<Value*> memo_;
};

}  // namespace residua::torch
