#include "engine/checkpoint/dictionary/npz.h"

#include "engine/checkpoint/torch/zip_archive.h"
#include "engine/core/foreign_files.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

// The header is a Python dict, which NumPy always writes in one way.
std::string_view header_value(std::string_view header, std::string_view start, char end) {
  const std::size_t at = header.find(start);
  if (at == header.npos) return "?";
  header.remove_prefix(at + start.size());
  return header.substr(0, header.find(end));
}

StoredTensor parse_npy(std::string_view bytes, const std::string& name, const fs::path& path) {
  const auto damaged = [&] {
    return Error(path, "the array '" + excerpt(name) + "' is truncated or damaged",
                 "Download or copy it again");
  };
  if (!bytes.starts_with("\x93NUMPY") || bytes.size() < 12) throw damaged();
  const std::size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  std::size_t length = 0;
  for (std::size_t i = 0; i < length_bytes; ++i)
    length |= std::size_t{static_cast<unsigned char>(bytes[8 + i])} << 8 * i;
  bytes.remove_prefix(8 + length_bytes);
  if (length > bytes.size()) throw damaged();
  const std::string_view header = bytes.substr(0, length);
  bytes.remove_prefix(length);

  const std::string_view type = header_value(header, "'descr': '", '\'');
  if (type != "<f2" && type != "<f4" && type != "<f8") {
    throw Error(path, "the array '" + excerpt(name) + "' has the type " + excerpt(type),
                "Save it as float32 or float16");
  }
  StoredTensor tensor{name, path, type == "<f2" ? "F16" : type == "<f4" ? "F32" : "F64"};
  for (const std::string& size : split_list(header_value(header, "'shape': (", ')')))
    tensor.shape.push_back(parse_index(size).value_or(-1));
  if (std::ssize(tensor.shape) > kMaxAxes || !checked_size(tensor.shape) ||
      tensor.size() * tensor.width() != std::ssize(bytes))
    throw damaged();
  const bool by_column = header_value(header, "'fortran_order': ", ',') == "True";
  tensor.strides = row_major_strides(by_column ? Shape(tensor.shape.rbegin(), tensor.shape.rend())
                                               : tensor.shape);
  if (by_column) std::ranges::reverse(tensor.strides);
  tensor.data = bytes.data();
  return tensor;
}

}  // namespace

WeightFiles open_npz(const fs::path& path) {
  constexpr std::size_t kMostArrays = 64;
  const auto file = std::make_shared<const MappedFile>(path);
  if (!file->bytes().starts_with("PK")) reject_foreign_file(file->bytes(), path);
  torch::ZipArchive archive(file->bytes(), path);
  WeightFiles weights{.path = path, .files = {file}};
  const std::vector<std::string> names = archive.names();
  if (names.size() > kMostArrays)
    throw Error(path, "it has more arrays than a dictionary has",
                "Check that it is the right file");
  for (const std::string& entry : names) {
    const torch::ZipArchive::Entry stored =
        archive.read(entry).value_or(torch::ZipArchive::Entry{});
    const std::string name = fs::path(entry).replace_extension();
    StoredTensor tensor = parse_npy(stored.bytes, name, path);
    tensor.inflated = stored.inflated;
    if (!stored.inflated) tensor.file = file;
    weights.tensors[name] = std::move(tensor);
  }
  return weights;
}

}  // namespace residua
