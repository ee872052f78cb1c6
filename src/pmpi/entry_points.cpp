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
#include "pmpi/memory_calls.hpp"
#include "pmpi/message_calls.hpp"
#include "pmpi/profiling_calls.hpp"
#include "pmpi/request_calls.hpp"
#include "pmpi/signatures.hpp"
#include "pmpi/timers.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses,readability-redundant-declaration)

// A declaration that disagrees with mpi.h does not compile.
#define COPSE_DECLARE(symbol, types, role, handler, ...) COPSE_DECLARE_##types(symbol, __VA_ARGS__)
#define COPSE_DECLARE_checked(symbol, ...) extern "C" int symbol(__VA_ARGS__);
#define COPSE_DECLARE_unchecked(...)
COPSE_FUNCTIONS(COPSE_DECLARE)

namespace copse::pmpi {
namespace {

#define COPSE_DEFINE_ROW(symbol, types, role, handler, ...) \
  struct Row_##symbol {                                     \
    static constexpr const char* function = #symbol;        \
    COPSE_HANDLER_##role(handler)                           \
  };
#define COPSE_HANDLER(handler) \
  [[gnu::always_inline]] static int handle(auto... arguments) { return handler(arguments...); }
#define COPSE_HANDLER_init COPSE_HANDLER
#define COPSE_HANDLER_vital COPSE_HANDLER
#define COPSE_HANDLER_request COPSE_HANDLER
#define COPSE_HANDLER_message COPSE_HANDLER
#define COPSE_HANDLER_memory COPSE_HANDLER
#define COPSE_HANDLER_optional COPSE_HANDLER
#define COPSE_HANDLER_timed(timer)
COPSE_FUNCTIONS(COPSE_DEFINE_ROW)

}  // namespace

#define COPSE_MARK(symbol, ...) \
  template <>                   \
  constexpr bool only_follows_requests<Row_##symbol> = true;
COPSE_COMPLETION_FUNCTIONS(COPSE_MARK)
COPSE_MESSAGE_FUNCTIONS(COPSE_MARK)

#define COPSE_TIME(symbol, ...) \
  template <>                   \
  struct Timing<Row_##symbol> : std::type_identity<__VA_ARGS__> {};
#define COPSE_UNWRAP(...) __VA_ARGS__
#define COPSE_ONLY_TIME(symbol, types, role, timer, ...) \
  COPSE_TIME(symbol, COPSE_UNWRAP timer)                 \
  template <>                                            \
  constexpr bool is_only_timed<Row_##symbol> = true;
COPSE_TIMED_FUNCTIONS(COPSE_ONLY_TIME)

// The timers of the rows that have handlers.
#define COPSE_TIME_CONSTRUCTOR(symbol, types, role, handler, ...)                               \
  COPSE_TIME(symbol, std::conditional_t<std::string_view(#symbol).starts_with("MPI_Comm_idup"), \
                                        timers::StartConstruct, timers::Construct>)
COPSE_CONSTRUCTORS(COPSE_TIME_CONSTRUCTOR)
COPSE_TIME(MPI_Comm_create_from_group, timers::Construct)
COPSE_TIME(MPI_Comm_free, timers::Construct)
COPSE_TIME(MPI_Comm_disconnect, timers::Connect)
COPSE_TIME(MPI_Win_create, timers::MakeWindow<1>)
COPSE_TIME(MPI_Win_create_c, timers::MakeWindow<1>)
COPSE_TIME(MPI_Win_create_dynamic, timers::MakeWindow<1>)
COPSE_TIME(MPI_Win_allocate, timers::MakeWindow<2>)
COPSE_TIME(MPI_Win_allocate_c, timers::MakeWindow<2>)
COPSE_TIME(MPI_Send, timers::Send)
COPSE_TIME(MPI_Ssend, timers::Send)
COPSE_TIME(MPI_Recv, timers::Receive)
COPSE_TIME(MPI_Sendrecv, timers::SendAndReceive)
COPSE_TIME(MPI_Probe, timers::Probe)
COPSE_TIME(MPI_Start, timers::Start)
COPSE_TIME(MPI_Startall, timers::StartAll)
COPSE_TIME(MPI_Wait, timers::One<timers::Manner::waiting>)
COPSE_TIME(MPI_Waitall, timers::Several<timers::Manner::waiting>)
COPSE_TIME(MPI_Waitany, timers::Several<timers::Manner::waiting>)
COPSE_TIME(MPI_Waitsome, timers::Several<timers::Manner::waiting>)
COPSE_TIME(MPI_Test, timers::One<timers::Manner::polling>)
COPSE_TIME(MPI_Testall, timers::Several<timers::Manner::polling>)
COPSE_TIME(MPI_Testany, timers::Several<timers::Manner::polling>)
COPSE_TIME(MPI_Testsome, timers::Several<timers::Manner::polling>)
COPSE_TIME(MPI_Request_get_status, timers::Inspect)
COPSE_TIME(MPI_Request_get_status_all, timers::Several<timers::Manner::polling>)
COPSE_TIME(MPI_Request_get_status_any, timers::Several<timers::Manner::polling>)
COPSE_TIME(MPI_Request_get_status_some, timers::Several<timers::Manner::polling>)

namespace {

struct Binder {
  std::string_view symbol;
  void* (*bind)(void* next, bool is_mpis_own);
};

#define COPSE_BINDER(symbol, types, role, handler, ...) \
  {Row_##symbol::function, EntryPoint<Row_##symbol __VA_OPT__(, ) __VA_ARGS__>::bind},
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
