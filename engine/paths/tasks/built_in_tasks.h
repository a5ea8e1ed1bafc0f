#pragma once

#include "engine/paths/tasks/task_source.h"
#include "engine/text/vocabulary.h"

namespace residua {

/// A built-in task as the templates and word lists that it is made of, with the rows and any metric
/// that `source` asks for. Throws if it needs a tokenizer that the model lacks.
TaskSource as_template(const TaskSource& source, const Vocabulary& vocabulary);

}  // namespace residua
