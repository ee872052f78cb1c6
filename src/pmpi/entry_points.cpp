// Generates an entry point for each row of functions.h, and hands them to the preload.
#include <mpi.h>

#include <array>
#include <string_view>

#include "pmpi/collectives.hpp"
#include "pmpi/completion_calls.hpp"
#include "pmpi/constructor_calls.hpp"
#include "pmpi/entry_point.hpp"
#include "pmpi/exports.h"
#include "pmpi/functions.h"
#include "pmpi/lifetime_calls.hpp"
#include "pmpi/message_calls.hpp"
#include "pmpi/profiling_calls.hpp"
#include "pmpi/request_calls.hpp"
#include "pmpi/signatures.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses,readability-redundant-declaration)

// A declaration that disagrees with mpi.h does not compile.
#define COPSE_DECLARE(symbol, types, role, handler, ...) COPSE_DECLARE_##types(symbol, __VA_ARGS__)
#define COPSE_DECLARE_checked(symbol, ...) extern "C" int symbol(__VA_ARGS__);
#define COPSE_DECLARE_unchecked(...)
COPSE_FUNCTIONS(COPSE_DECLARE)

namespace copse::pmpi {
namespace {

#define COPSE_DEFINE_ROW(symbol, types, role, handler, ...)                                       \
  struct Row_##symbol {                                                                           \
    [[gnu::always_inline]] static int handle(auto... arguments) { return handler(arguments...); } \
  };
COPSE_FUNCTIONS(COPSE_DEFINE_ROW)

}  // namespace

#define COPSE_MARK(symbol, ...) \
  template <>                   \
  constexpr bool only_follows_requests<Row_##symbol> = true;
COPSE_COMPLETION_FUNCTIONS(COPSE_MARK)
COPSE_MESSAGE_FUNCTIONS(COPSE_MARK)

namespace {

struct Binder {
  std::string_view symbol;
  void* (*bind)(void* next, bool is_mpis_own);
};

#define COPSE_BINDER(symbol, types, role, handler, ...) \
  {#symbol, EntryPoint<Row_##symbol __VA_OPT__(, ) __VA_ARGS__>::bind},
constexpr auto binders = std::to_array<Binder>({COPSE_FUNCTIONS(COPSE_BINDER)});
// NOLINTEND(bugprone-macro-parentheses,readability-redundant-declaration)

}  // namespace
}  // namespace copse::pmpi

void* copse_interpose(const char* name, void* next, bool is_mpis_own) {
  for (const auto& [symbol, bind] : copse::pmpi::binders) {
    if (symbol == name) return bind(next, is_mpis_own);
  }
  return next;
}

void copse_disguise_request(void* request, const uintptr_t* arrays, size_t count) {
  copse::pmpi::disguise_if_own(*static_cast<MPI_Request*>(request), {arrays, count});
}
