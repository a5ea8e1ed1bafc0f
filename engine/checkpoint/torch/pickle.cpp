#include "engine/checkpoint/torch/pickle.h"

#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua::torch {
namespace {

using Kind = Value::Kind;

// Named as in Python's pickletools.
enum Opcode : unsigned char {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  Pop = '0',
  PopMark = '1',
  Dup = '2',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  BinFloat = 'G',
  Int = 'I',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  Long4 = 0x8b,
  ShortBinUnicode = 0x8c,
  BinUnicode8 = 0x8d,
  BinBytes8 = 0x8e,
  EmptySet = 0x8f,
  AddItems = 0x90,
  FrozenSet = 0x91,
  NewObjEx = 0x92,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
  ByteArray8 = 0x96,
};

}  // namespace

std::string Value::global_name() const {
  const Value* global = kind == Kind::Object ? callable : this;
  if (global->kind != Kind::Global) return "an unnamed object";
  return excerpt(global->module) + "." + excerpt(global->text);
}

bool Value::is_mapping() const {
  return kind == Kind::Dict ||
         (kind == Kind::Object && callable->module == "collections" &&
          (callable->text == "OrderedDict" || callable->text == "defaultdict"));
}

std::vector<std::pair<std::string_view, const Value*>> Value::entries() const {
  std::vector<std::pair<std::string_view, const Value*>> found;
  const auto add_pairs = [&](const std::vector<const Value*>& pairs) {
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
      if (pairs[i]->kind == Kind::Text) found.emplace_back(pairs[i]->text, pairs[i + 1]);
    }
  };
  if (kind == Kind::Dict || kind == Kind::Object) add_pairs(items);
  if (!is_mapping()) {
    if (state != nullptr && state->is_mapping()) add_pairs(state->items);
  } else if (kind == Kind::Object && items.empty() && arguments->items.size() == 1) {
    // Python 2 passed an OrderedDict its entries as a list of pairs.
    for (const Value* pair : arguments->items[0]->items) {
      if (pair->items.size() == 2) add_pairs(pair->items);
    }
  }
  return found;
}

const Value* Value::find(std::string_view key) const {
  for (const auto& [name, value] : entries()) {
    if (name == key) return value;
  }
  return nullptr;
}

const Value& PickleReader::read() {
  stack_.clear();
  marks_.clear();
  memo_.clear();
  for (Index count = 0; count < kMaxPickleOpcodes; ++count) {
    const auto opcode = static_cast<unsigned char>(take(1)[0]);
    if (opcode == Stop) return pop();
    if (!run_literal(opcode) && !run_container(opcode) && !run_object(opcode) &&
        !run_stack(opcode)) {
      fail(fmt::format("it uses the opcode 0x{:02x}, which torch.save does not write", opcode));
    }
  }
  fail("it is longer than the limit of " + counted(kMaxPickleOpcodes, "opcode"));
}

bool PickleReader::run_literal(unsigned char opcode) {
  const auto push_text = [&](int length_bytes) {
    push(Kind::Text).text = take(take_unsigned(length_bytes));
  };
  switch (opcode) {
    case None:
      push(Kind::None);
      break;
    case NewTrue:
      push(Kind::Bool).integer = 1;
      break;
    case NewFalse:
      push(Kind::Bool);
      break;
    case BinInt:
      push_integer(take(4));
      break;
    case BinInt1:
      push(Kind::Int).integer = static_cast<Index>(take_unsigned(1));
      break;
    case BinInt2:
      push(Kind::Int).integer = static_cast<Index>(take_unsigned(2));
      break;
    case Long1:
      push_integer(take(take_unsigned(1)));
      break;
    case Long4:
      push_integer(take(take_unsigned(4)));
      break;
    case Int:
      push(Kind::Int).integer = parse_index(take_line()).value_or(-1);
      break;
    case BinFloat:
      push(Kind::Float).real = std::bit_cast<double>(__builtin_bswap64(take_unsigned(8)));
      break;
    case ShortBinString:
    case ShortBinBytes:
    case ShortBinUnicode:
      push_text(1);
      break;
    case BinString:
    case BinBytes:
    case BinUnicode:
      push_text(4);
      break;
    case BinUnicode8:
    case BinBytes8:
    case ByteArray8:
      push_text(8);
      break;
    default:
      return false;
  }
  return true;
}

bool PickleReader::run_container(unsigned char opcode) {
  const auto push_list = [&](std::vector<const Value*> items) {
    push(Kind::List).items = std::move(items);
  };
  switch (opcode) {
    case EmptyDict:
      push(Kind::Dict);
      break;
    case EmptyTuple:
    case EmptyList:
    case EmptySet:
      push(Kind::List);
      break;
    case Tuple:
    case FrozenSet:
      push_list(pop_marked());
      break;
    case Tuple1:
    case Tuple2:
    case Tuple3:
      push_list(pop_items(opcode - Tuple1 + 1));
      break;
    case Append:
      extend_top(pop_items(1), false);
      break;
    case Appends:
    case AddItems:
      extend_top(pop_marked(), false);
      break;
    case SetItem:
      extend_top(pop_items(2), true);
      break;
    case SetItems:
      extend_top(pop_marked(), true);
      break;
    default:
      return false;
  }
  return true;
}

bool PickleReader::run_object(unsigned char opcode) {
  if (opcode == Global) {
    Value& global = push(Kind::Global);
    global.module = take_line();
    global.text = take_line();
  } else if (opcode == StackGlobal) {
    const auto parts = pop_items(2);
    Value& global = push(Kind::Global);
    global.module = parts[0]->text;
    global.text = parts[1]->text;
  } else if (opcode == Reduce || opcode == NewObj || opcode == NewObjEx) {
    const auto parts = pop_items(opcode == NewObjEx ? 3 : 2);
    Value& object = push(Kind::Object);
    object.callable = parts[0];
    object.arguments = parts[1];
  } else if (opcode == Build) {
    const Value& state = pop();
    top().state = &state;
  } else if (opcode == BinPersId) {
    const Value& description = pop();
    push(Kind::Persistent).arguments = &description;
  } else {
    return false;
  }
  return true;
}

bool PickleReader::run_stack(unsigned char opcode) {
  switch (opcode) {
    case Proto:
      take(1);
      break;
    case Frame:
      take(8);
      break;
    case Mark:
      marks_.push_back(stack_.size());
      break;
    case Pop:
      pop();
      break;
    case PopMark:
      pop_marked();
      break;
    case Dup:
      stack_.push_back(&top());
      break;
    case BinPut:
      memoize(take_unsigned(1));
      break;
    case LongBinPut:
      memoize(take_unsigned(4));
      break;
    case Memoize:
      memoize(memo_.size());
      break;
    case BinGet:
    case LongBinGet: {
      const std::uint64_t slot = take_unsigned(opcode == BinGet ? 1 : 4);
      if (slot >= memo_.size() || memo_[slot] == nullptr)
        fail("it recalls a value it never stored");
      stack_.push_back(memo_[slot]);
      break;
    }
    default:
      return false;
  }
  return true;
}

void PickleReader::fail(const std::string& why) const {
  throw Error(source_, "the PyTorch file cannot be read: " + why,
              "Download it again, or save the model's state_dict() again");
}

std::string_view PickleReader::take(std::uint64_t count) {
  if (count > rest_.size()) fail("it is truncated");
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

std::uint64_t PickleReader::take_unsigned(int bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, take(bytes).data(), bytes);
  return value;
}

std::string_view PickleReader::take_line() {
  const std::string_view line = take(rest_.find('\n'));
  take(1);
  return line;
}

Value& PickleReader::push(Kind kind) {
  if (std::ssize(values_) == kMaxPickleValues) {
    fail("it holds more than the limit of " + counted(kMaxPickleValues, "value"));
  }
  return *stack_.emplace_back(&values_.emplace_back(Value{.kind = kind}));
}

// No size or setting needs more than 64 bits, so a longer integer becomes None.
void PickleReader::push_integer(std::string_view little_endian) {
  if (little_endian.size() > sizeof(Index)) {
    push(Kind::None);
    return;
  }
  Index value = !little_endian.empty() && (little_endian.back() & 0x80) != 0 ? -1 : 0;
  std::memcpy(&value, little_endian.data(), little_endian.size());
  push(Kind::Int).integer = value;
}

Value& PickleReader::top() {
  if (stack_.size() <= (marks_.empty() ? 0 : marks_.back())) fail("its stack runs empty");
  return *stack_.back();
}

Value& PickleReader::pop() {
  Value& value = top();
  stack_.pop_back();
  return value;
}

std::vector<const Value*> PickleReader::pop_items(std::size_t count) {
  std::vector<const Value*> items(count);
  while (count > 0) items[--count] = &pop();
  return items;
}

std::vector<const Value*> PickleReader::pop_marked() {
  if (marks_.empty()) fail("a group has no beginning");
  auto items = pop_items(stack_.size() - marks_.back());
  marks_.pop_back();
  return items;
}

void PickleReader::extend_top(const std::vector<const Value*>& items, bool pairs) {
  Value& target = top();
  if (target.kind == Kind::Object && !pairs) return;
  const bool fits = target.kind == Kind::Object || target.kind == (pairs ? Kind::Dict : Kind::List);
  if (!fits || (pairs && items.size() % 2 != 0)) fail("it adds items to something that has none");
  target.items.insert(target.items.end(), items.begin(), items.end());
}

void PickleReader::memoize(std::uint64_t slot) {
  if (slot >= kMaxPickleValues) fail("its memo is past the limit of " + grouped(kMaxPickleValues));
  if (slot >= memo_.size()) memo_.resize(slot + 1);
  memo_[slot] = &top();
}

}  // namespace residua::torch
