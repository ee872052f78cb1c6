// The MPI_ functions, as the preload defines them.
#pragma once

#include "pmpi/functions.h"
#include "pmpi/preload/words.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define COPSE_EXPORT(name, types, role, handler, ...) \
  __attribute__((visibility("default"))) int name(WORDS(DECLARE, __VA_ARGS__));
// NOLINTEND(bugprone-macro-parentheses)
COPSE_FUNCTIONS(COPSE_EXPORT)
