#include "engine/core/foreign_files.h"

#include <array>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

struct Signature {
  std::string_view start;  // in lower case
  const char* what;
  const char* remedy;
};

constexpr const char* kDownloadAgain = "Download the raw file again";
constexpr const char* kUseOriginal = "Open the model's safetensors or PyTorch checkpoint instead";
constexpr const char* kUnpack = "Unpack it first";

constexpr std::array kSignatures{
    Signature{"version https://git-lfs", "a Git LFS pointer, not the file that it points to",
              "Run 'git lfs pull' in its repository"},
    Signature{"<!doctype", "an HTML page, probably an error page from a download", kDownloadAgain},
    Signature{"<html", "an HTML page, probably an error page from a download", kDownloadAgain},
    Signature{"<?xml", "an XML page, probably an error page from a download", kDownloadAgain},
    Signature{"gguf", "a GGUF file, which Residua does not read", kUseOriginal},
    Signature{"\x89hdf", "an HDF5 (TensorFlow or Keras) file", kUseOriginal},
    Signature{"\x93numpy", "a NumPy array", kUseOriginal},
    Signature{"par1", "a Parquet file of data",
              "Give it where a corpus, pairs or a task is asked for"},
    Signature{"sqlite format 3", "a database, such as a neuron index",
              "Give it where an index is asked for"},
    Signature{"\x1f\x8b\x08", "a gzip archive", kUnpack},
    Signature{"(\xb5/\xfd", "a zstd archive", kUnpack},
};

}  // namespace

void reject_foreign_file(std::string_view bytes, const std::string& source) {
  if (bytes.empty()) throw Error(source, "the file is empty", "Download or save it again");
  const std::string start = ascii_lower(trimmed(bytes.substr(0, 256)));
  for (const Signature& signature : kSignatures) {
    if (start.starts_with(signature.start)) {
      throw Error(source, std::string("this is ") + signature.what, signature.remedy);
    }
  }
}

}  // namespace residua
