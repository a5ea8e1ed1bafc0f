#pragma once

#include <string_view>

// The files of resources/rating. cmake/embed_rating_page.cmake writes these functions.

namespace residua::study {

std::string_view web_page_markup();
std::string_view web_page_style();
/// All the scripts as one.
std::string_view web_page_script();

}  // namespace residua::study
