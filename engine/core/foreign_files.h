#pragma once

#include <string>
#include <string_view>

namespace residua {

/// Throws if `bytes` are something that often stands where a model's file should be: nothing at
/// all, a Git LFS pointer, a web page, or another tool's format.
void reject_foreign_file(std::string_view bytes, const std::string& source);

}  // namespace residua
