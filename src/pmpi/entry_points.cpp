// Binds each symbol of entry_list.h to its function. Each function's first parameter is the one
// that the call would have reached without copse.
#include <mpi.h>

#include <string_view>
#include <type_traits>

#include "pmpi/collectives.hpp"
#include "pmpi/entry_list.h"
#include "pmpi/lifetime_calls.hpp"
#include "pmpi/profiling_calls.hpp"
#include "pmpi/request_calls.hpp"
#include "pmpi/signatures.hpp"

#ifndef OPEN_MPI
#include "pmpi/fortran.hpp"
#endif

namespace copse::pmpi {
namespace {

// Several symbols may share a function, but each has a `next` of its own.
template <std::uint64_t Symbol, auto Function>
struct EntryPoint;

template <std::uint64_t Symbol, class Code, class... Given,
          Code (*Function)(Code (*)(Given...), Given...)>
struct EntryPoint<Symbol, Function> {
  static constexpr std::size_t arity = sizeof...(Given);
  static inline Code (*next)(Given...) = nullptr;

  static Code call(Given... given) { return Function(next, given...); }

  // Threads that make their first call at once all come here, and only the first may write.
  static void* bind(void* address) {
    [[maybe_unused]] static const auto once = next = reinterpret_cast<decltype(next)>(address);
    return reinterpret_cast<void*>(&call);
  }
};

struct Binding {
  std::string_view symbol;
  void* (*bind)(void* next);
};

enum Further : std::uint8_t { NOTHING, REQUEST, INFO_AND_REQUEST };

template <class Entry, std::size_t Arity>
constexpr Binding binding(std::string_view symbol) {
  static_assert(Entry::arity == Arity, "the preload would pass on another number of arguments");
  return {symbol, Entry::bind};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COPSE_BINDING(symbol, arity, further, ...) \
  binding<EntryPoint<digest(#symbol), &__VA_ARGS__>, arity + further>(#symbol),

// NOLINTNEXTLINE(modernize-avoid-c-arrays): its length is the list's
constexpr Binding bindings[]{COPSE_BEGINNINGS(COPSE_BINDING) COPSE_COLLECTIVES(COPSE_BINDING)
                                 COPSE_OTHER_CALLS(COPSE_BINDING)
                                     COPSE_PROFILING_CALLS(COPSE_BINDING)
#ifndef OPEN_MPI
                                         COPSE_MPICH_FORTRAN_CALLS(COPSE_BINDING)
                                             COPSE_MPICH_FORTRAN_PROFILING_CALLS(COPSE_BINDING)
#endif
};

// MPICH declares every collective, so the compiler can check our signatures.
#ifndef OPEN_MPI
#define COPSE_CHECK(symbol, arity, further, ...)                                          \
  static_assert(std::is_same_v<decltype(EntryPoint<digest(#symbol), &__VA_ARGS__>::next), \
                               decltype(&symbol)>);
COPSE_COLLECTIVES(COPSE_CHECK)
#endif
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace
}  // namespace copse::pmpi

void* copse_interpose(const char* name, void* next) {
  for (const auto& [symbol, bind] : copse::pmpi::bindings) {
    if (symbol == name) return bind(next);
  }
  return next;
}
