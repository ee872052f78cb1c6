// The table of functions.h as data, for the preload.
#pragma once

#include <stdbool.h>

#include "pmpi/functions.h"

enum Language { language_c, language_c_unchecked, language_fortran, language_fortran_text };
enum Role { role_init, role_vital, role_optional };

enum { most_name_bytes = 40 };

struct EntryPoint {
  char name[most_name_bytes];
  enum Language language;
  enum Role role;
};

#define COPSE_ROW(symbol, language, role, ...) {#symbol, language_##language, role_##role},
static const struct EntryPoint entry_points[] = {COPSE_FUNCTIONS(COPSE_ROW)};
enum { entry_point_count = sizeof entry_points / sizeof *entry_points };

static inline bool is_fortran(const struct EntryPoint* entry) {
  return entry->language >= language_fortran;
}
