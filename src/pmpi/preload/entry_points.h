// The table of functions.h as data, for the preload.
#pragma once

#include "pmpi/functions.h"

// In order of how much copse needs them, since hiding.c asks for ranges.
enum Role {
  role_init,
  role_vital,
  role_request,
  role_message,
  role_timed,
  role_memory,
  role_optional
};

enum { most_name_bytes = 40 };

struct EntryPoint {
  char name[most_name_bytes];
  enum Role role;
};

#define COPSE_ROW(symbol, types, role, ...) {#symbol, role_##role},
static const struct EntryPoint entry_points[] = {COPSE_FUNCTIONS(COPSE_ROW)};
enum { entry_point_count = sizeof entry_points / sizeof *entry_points };
