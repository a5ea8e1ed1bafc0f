#pragma once

#include "engine/analyses/request/request.h"
#include "engine/checkpoint/hub/hub.h"

/// A workspace or a figure may be someone else's, and may name any model on the hub. These find
/// what it would download, so that the user can be asked first.
namespace residua {

using Downloads = std::vector<hub::DownloadNeeded>;

/// Add to `found` what is not on this machine, and return whether there is any. A series on the hub
/// is listed there; otherwise no network call is made.
bool find_downloads(const OpenRequest& model, Downloads& found, const Task& task);
bool find_downloads(const DictionaryRequest& dictionary, Downloads& found, const Task& task);
bool find_downloads(Request request, Downloads& found, const Task& task);

/// "org/name (548 MB), org/other (size unknown)". The hub is asked for its lists of their files.
std::string with_sizes(const Downloads& downloads, const Task& task);

}  // namespace residua
