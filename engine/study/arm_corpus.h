#pragma once

#include "engine/study/sample.h"
#include "engine/units/index/index.h"

namespace residua::study {

/// Throws if the text alone would tell the arm's index from the first arm's.
void require_same_text(const Plan& plan, const Arm& arm, const NeuronIndex& index,
                       const NeuronIndex& first);

/// It names only the files and folders from which something was read.
CorpusRecord corpus_of(const IndexInfo& info);

}  // namespace residua::study
