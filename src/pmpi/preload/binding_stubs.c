#include "pmpi/preload/binding_stubs.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "pmpi/functions.h"
#include "pmpi/preload/loader.h"
#include "pmpi/preload/preload.h"
#include "pmpi/preload/words.h"

// The back end may have to disguise a collective's request (see abi/openmpi.hpp). A row has the
// parameters before that request.
#define WITH_REQUEST(X, Name, Iname, suffix, op, read, ...) \
  X(MPI_##Iname, __VA_ARGS__)                               \
  X(MPI_##Name##_init, __VA_ARGS__, MPI_Info)
#define REQUEST_STUBS(X) COPSE_COLLECTIVES(X, WITH_REQUEST, , Narrow, int, int)

// Among the parameters of both kinds of alltoallw.
enum { send_types = 3, receive_types = 7 };

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define DEFINE_REQUEST_STUB(name, ...)                                                        \
  static int stub_##name(WORDS(DECLARE, __VA_ARGS__), void* request) {                        \
    const int code = name(WORDS(PASS, __VA_ARGS__), (uintptr_t)request);                      \
    const uintptr_t words[12] = {WORDS(PASS, __VA_ARGS__)};                                   \
    const uintptr_t types[] = {words[send_types], words[receive_types]};                      \
    if (code == 0) copse_disguise(request, types, strstr(#name, "lltoallw") != NULL ? 2 : 0); \
    return code;                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
REQUEST_STUBS(DEFINE_REQUEST_STUB)

// A tool behind copse may answer MPI_Init by calling Fortran's pmpi_init_, which would lead back to
// that tool for ever.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_INIT_STUB(name, ...)                                                               \
  static int stub_##name(WORDS(DECLARE, __VA_ARGS__)) {                                           \
    void* const own = copse_has_seen_init() ? dlsym(RTLD_DEFAULT, "P" #name) : NULL;              \
    return (own != NULL ? __extension__(__typeof__(&name)) own : name)(WORDS(PASS, __VA_ARGS__)); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define INIT_STUBS(X) X(MPI_Init, int*, char***) X(MPI_Init_thread, int*, char***, int, int*)
INIT_STUBS(DEFINE_INIT_STUB)

void* copse_find_binding_stub(const char* name) {
#define STUB_ROW(symbol, ...) {#symbol, __extension__(void*) stub_##symbol},
  static const struct {
    const char* name;
    void* function;
  } stubs[] = {REQUEST_STUBS(STUB_ROW) INIT_STUBS(STUB_ROW)};
  for (size_t i = 0; i < sizeof stubs / sizeof *stubs; ++i) {
    if (strcmp(stubs[i].name, name) == 0) return stubs[i].function;
  }
  return NULL;
}
