#pragma once

#include "engine/analyses/request/session.h"

// How a request comes to be about a dictionary's features.

namespace residua {

void list_by_feature(Parameters& p, bool& by_feature);

/// Whether the parameters choose the space of features, name a feature, or split by feature.
bool asks_for_features(const Parameters& all);

/// Replaces `--space feature` and names such as L8F12 with the key of the session's dictionary, or
/// of the index's. If nothing asks for features, a dictionary that is given does; and so does an
/// index that has nothing else. Returns whether the request is about features.
bool resolve_features(const Parameters& all, const Reads& reads, Session& session);

/// {key, kind, format, features, layers, and so on}
/// Throws if it has been moved since the scan.
DictionaryRequest dictionary_named_by(const NeuronIndex& index);

Json dictionary_json(const Dictionary& dictionary);

}  // namespace residua
