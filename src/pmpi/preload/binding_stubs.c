#include "pmpi/preload/binding_stubs.h"

#include <stddef.h>
#include <string.h>

#include "pmpi/functions.h"
#include "pmpi/preload/loader.h"
#include "pmpi/preload/preload.h"
#include "pmpi/preload/words.h"

// The parameters before the request.
#define WITH_REQUEST(X, Name, Iname, suffix, op, read, ...) \
  X(MPI_##Iname, __VA_ARGS__)                               \
  X(MPI_##Name##_init, __VA_ARGS__, MPI_Info)
#define BINDING_STUBS(X) COPSE_COLLECTIVES(X, WITH_REQUEST, , Narrow, int, int)

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define DEFINE_STUB(name, ...)                                           \
  static int stub_##name(WORDS(DECLARE, __VA_ARGS__), void* request) {   \
    const int code = name(WORDS(PASS, __VA_ARGS__), (uintptr_t)request); \
    if (code == 0) copse_disguise(request);                              \
    return code;                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
BINDING_STUBS(DEFINE_STUB)

void* copse_find_binding_stub(const char* name) {
#define STUB_ROW(symbol, ...) {#symbol, __extension__(void*) stub_##symbol},
  static const struct {
    const char* name;
    void* function;
  } stubs[] = {BINDING_STUBS(STUB_ROW)};
  for (size_t i = 0; i < sizeof stubs / sizeof *stubs; ++i) {
    if (strcmp(stubs[i].name, name) == 0) return stubs[i].function;
  }
  return NULL;
}
