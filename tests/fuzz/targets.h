#pragma once

#include <string_view>

namespace residua::test {

/// Feeds `bytes` to a reader: "weights", "config" or "tokenizer". Returns whether it accepted them.
/// Any exception but `Error` escapes, and counts as a find.
bool exercise(std::string_view reader, std::string_view bytes);

}  // namespace residua::test
