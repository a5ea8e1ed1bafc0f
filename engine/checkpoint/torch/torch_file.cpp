#include "engine/checkpoint/torch/torch_file.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include <fmt/format.h>

#include "engine/checkpoint/torch/state_dict.h"
#include "engine/checkpoint/torch/zip_archive.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua::torch {
namespace {

using Kind = Value::Kind;
using Storage = ZipArchive::Entry;
using FindStorage = std::function<std::optional<Storage>(std::string_view key)>;

constexpr std::string_view kZipMagic = "PK\3\4";
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

Error damaged(const std::string& source, const std::string& why) {
  return {source, "the PyTorch file is truncated or damaged: " + why, "Download or save it again"};
}

// From a storage class or a torch dtype. Empty if unknown.
std::string dtype_of(const Value& type) {
  static const std::map<std::string_view, const char*> dtypes{{"FloatStorage", "F32"},
                                                              {"HalfStorage", "F16"},
                                                              {"BFloat16Storage", "BF16"},
                                                              {"DoubleStorage", "F64"},
                                                              {"LongStorage", "I64"},
                                                              {"IntStorage", "I32"},
                                                              {"ShortStorage", "I16"},
                                                              {"CharStorage", "I8"},
                                                              {"ByteStorage", "U8"},
                                                              {"BoolStorage", "BOOL"},
                                                              {"UntypedStorage", "U8"},
                                                              {"QInt8Storage", "I8"},
                                                              {"QUInt8Storage", "U8"},
                                                              {"QInt32Storage", "I32"},
                                                              {"ComplexFloatStorage", "C64"},
                                                              {"float32", "F32"},
                                                              {"float16", "F16"},
                                                              {"bfloat16", "BF16"},
                                                              {"float64", "F64"},
                                                              {"float8_e4m3fn", "F8_E4M3"},
                                                              {"float8_e5m2", "F8_E5M2"},
                                                              {"uint16", "U16"},
                                                              {"uint32", "U32"},
                                                              {"uint64", "U64"}};
  const auto found = dtypes.find(type.text);
  return type.module.starts_with("torch") && found != dtypes.end() ? found->second : "";
}

// ("storage", type, key, device, element count[, view])
bool is_storage(const Value& value) {
  return value.kind == Kind::Persistent && value.arguments->items.size() >= 5 &&
         value.arguments->items[0]->text == "storage";
}

std::optional<Shape> sizes_of(const Value& list) {
  if (list.kind != Kind::List || std::ssize(list.items) > kMaxAxes) return std::nullopt;
  Shape sizes;
  for (const Value* item : list.items) {
    if (item->kind != Kind::Int || item->integer < 0) return std::nullopt;
    sizes.push_back(item->integer);
  }
  return sizes;
}

// Fills in `tensor` from (storage, offset, shape, strides, ...).
void place(StoredTensor& tensor, const std::vector<const Value*>& arguments,
           const FindStorage& find_storage) {
  const auto fail = [&](const char* why) {
    return damaged(tensor.source, fmt::format("'{}' {}", excerpt(tensor.name), why));
  };
  const auto& id = arguments[0]->arguments->items;
  const auto storage = find_storage(id[2]->text);
  if (!storage) throw fail("has no data");
  const auto shape = sizes_of(*arguments[2]);
  const auto strides = sizes_of(*arguments[3]);
  if (!shape || !strides || shape->size() != strides->size() || !checked_size(*shape)) {
    throw fail("has no valid shape");
  }
  tensor.shape = *shape;
  tensor.strides = *strides;
  tensor.inflated = storage->inflated;
  if (tensor.size() == 0) return;

  // Each move is checked against the room that is left, so nothing can overflow.
  const Index length = std::ssize(storage->bytes) / tensor.width();
  Index room = length - 1;
  const auto advance = [&](Index count, Index stride) {
    if (room < 0 || count < 0 || (stride > 0 && count > room / stride)) {
      throw fail("reaches past the end of its storage");
    }
    room -= count * stride;
  };
  // Old files could describe a storage as a view of another: (key, offset, size).
  if (id.size() > 5 && id[5]->items.size() == 3) advance(id[5]->items[1]->integer, 1);
  advance(arguments[1]->kind == Kind::Int ? arguments[1]->integer : -1, 1);
  tensor.data = storage->bytes.data() + (length - 1 - room) * tensor.width();
  for (std::size_t axis = 0; axis < shape->size(); ++axis) {
    if (tensor.shape[axis] == 1) tensor.strides[axis] = 0;
    advance(tensor.shape[axis] - 1, tensor.strides[axis]);
  }
}

// Knows PyTorch's plain tensor constructors. For any other, it only notes the name.
void read_tensor(StoredTensor& tensor, const Value& object, const FindStorage& find_storage) {
  std::string function = object.global_name();
  const Value* arguments = object.arguments;
  constexpr int kMaxWrappers = 4;
  for (int depth = 0; depth < kMaxWrappers && !arguments->items.empty(); ++depth) {
    const Value& first = *arguments->items[0];
    if (function == "torch._tensor._rebuild_from_type_v2" && arguments->items.size() >= 3) {
      function = first.global_name();
      arguments = arguments->items[2];
    } else if (function.starts_with("torch._utils._rebuild_parameter") &&
               first.kind == Kind::Object) {
      function = first.global_name();
      arguments = first.arguments;
    }
  }
  const auto& items = arguments->items;
  const bool typed = function == "torch._utils._rebuild_tensor_v3";
  if (!typed && function != "torch._utils._rebuild_tensor_v2" &&
      function != "torch._utils._rebuild_tensor") {
    tensor.needs = function;
    return;
  }
  if (items.size() < (typed ? 7U : 4U) || !is_storage(*items[0])) {
    throw damaged(tensor.source, fmt::format("'{}' has no storage", excerpt(tensor.name)));
  }
  const Value& type = typed ? *items[6] : *items[0]->arguments->items[1];
  tensor.dtype = dtype_of(type);
  if (tensor.dtype.empty()) {
    tensor.needs = type.global_name();
    return;
  }
  if (const std::size_t metadata = typed ? 7 : 6; items.size() > metadata) {
    const Value* negated =
        items[metadata]->items.size() < 16 ? items[metadata]->find("neg") : nullptr;
    tensor.negated = negated != nullptr && negated->integer != 0;
  }
  place(tensor, items, find_storage);
}

TorchFile read_weights(const StateDict& state, const std::string& source,
                       const FindStorage& find_storage) {
  TorchFile file{.config = state.config, .other_sets = state.other_sets};
  for (const auto& [name, object] : state.entries) {
    read_tensor(file.tensors[name] = {.name = name, .source = source}, *object, find_storage);
  }
  return file;
}

Error big_endian(const std::string& source) {
  return {source, "it was saved on a big-endian machine",
          "Load it with PyTorch on this machine and save it again"};
}

TorchFile parse_zip(std::string_view bytes, const std::string& source, const std::string& prefix) {
  ZipArchive archive(bytes, source);
  const std::vector<std::string> names = archive.names();
  const auto pickle_name = std::ranges::find_if(names, [](const std::string& name) {
    return name.ends_with("/data.pkl") || name == "data.pkl";
  });
  if (pickle_name == names.end()) {
    throw Error(source, "this is a zip archive, but not a PyTorch checkpoint",
                "Unpack it, and open the model inside");
  }
  const std::string folder = pickle_name->substr(0, pickle_name->rfind('/') + 1);
  if (std::ranges::count(names, folder + "constants.pkl") > 0) {
    throw Error(source, "this is a TorchScript program, not a checkpoint",
                "Save the model with torch.save(model.state_dict(), path)");
  }
  const auto order = archive.read(folder + "byteorder");
  if (order && order->bytes == "big") throw big_endian(source);
  const auto pickle = archive.read(*pickle_name);
  if (!pickle) throw damaged(source, "its index cannot be found");

  PickleReader reader(pickle->bytes, source);
  std::map<std::string_view, std::optional<Storage>> storages;
  const StateDict state = find_state_dict(reader.read(), source, prefix);
  return read_weights(state, source, [&](std::string_view key) {
    if (!storages.contains(key)) storages[key] = archive.read(folder + "data/" + std::string(key));
    return storages[key];
  });
}

// Five pickles (magic number, version, system, object, storage keys), and then the storages. Each
// gives its length in elements, so its type must be known to find the next.
TorchFile parse_legacy(std::string_view bytes, const std::string& source,
                       const std::string& prefix) {
  PickleReader reader(bytes, source);
  reader.read();
  reader.read();
  const Value* little_endian = reader.read().find("little_endian");
  if (little_endian != nullptr && little_endian->integer == 0) throw big_endian(source);
  const Value& root = reader.read();
  const Value& keys = reader.read();

  std::map<std::string_view, Index> widths;
  for (const Value& value : reader.values()) {
    if (!is_storage(value)) continue;
    const auto& id = value.arguments->items;
    widths[id[2]->text] = bits_of(dtype_of(*id[1])) / 8;
  }
  std::map<std::string_view, std::optional<Storage>> storages;
  std::string_view rest = reader.rest();
  for (const Value* key : keys.items) {
    const Index width = widths[key->text];
    if (width == 0) throw damaged(source, "a storage has an unknown type");
    Index count = -1;
    if (rest.size() >= sizeof count) std::memcpy(&count, rest.data(), sizeof count);
    if (count < 0 || count > (std::ssize(rest) - 8) / width) {
      throw damaged(source, "it ends before its last tensor");
    }
    storages[key->text] = Storage{rest.substr(sizeof count, count * width)};
    rest.remove_prefix(sizeof count + count * width);
  }
  return read_weights(find_state_dict(root, source, prefix), source,
                      [&](std::string_view key) { return storages[key]; });
}

}  // namespace

bool looks_like_torch_file(std::string_view bytes) {
  // Protocols 4 and 5 put a frame's length before the magic number.
  return bytes.starts_with(kZipMagic) ||
         (bytes.starts_with('\x80') && bytes.substr(0, 24).find(kLegacyMagic) != bytes.npos);
}

TorchFile parse_torch_file(std::string_view bytes, const std::string& source,
                           const std::string& prefix) {
  return bytes.starts_with(kZipMagic) ? parse_zip(bytes, source, prefix)
                                      : parse_legacy(bytes, source, prefix);
}

}  // namespace residua::torch
