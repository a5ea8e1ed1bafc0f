#pragma once

#include "engine/compute/backend.h"

/// The CUDA module's one entry point. C++ objects and exceptions cross it, so the caller gives the
/// `seam_hash()` that it was built with, and gets null if the module's differs. The caller owns the
/// backend, which runs on the visible card of that number. Throws `Error` if that card cannot be
/// used.
extern "C" [[gnu::visibility("default")]] residua::Backend* residua_cuda_backend_v1(
    const char* seam_hash, residua::Precision precision, int threads, int card);
