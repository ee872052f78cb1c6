// Generates an entry point for each row of functions.h, and hands them to the preload.
#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <cstdint>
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
#define COPSE_DECLARE(symbol, language, role, handler, ...) \
  COPSE_DECLARE_##language(symbol, __VA_ARGS__)
#define COPSE_DECLARE_c(symbol, ...) extern "C" int symbol(__VA_ARGS__);
#define COPSE_DECLARE_c_unchecked(...)
#define COPSE_DECLARE_fortran(...)
#define COPSE_DECLARE_fortran_text(...)
COPSE_FUNCTIONS(COPSE_DECLARE)

namespace copse::pmpi {
namespace {

using Barrier = Forms<Op::barrier, Narrow::barrier>;

enum class Role : std::uint8_t { init, vital, optional };

// The entry points of each language. Where Fortran's handles are not C's, only a function that
// starts the MPI can be taken.
struct Languages {
  struct C {
    static constexpr bool takes(Role) { return true; }
    template <class Row, class... Types>
    using EntryPoint = CEntryPoint<Row, Types...>;
  };
  struct Fortran {
    static constexpr bool takes(Role role) {
      return Abi::has_c_handles_in_fortran || role == Role::init;
    }
    template <class Row, class... Types>
    using EntryPoint = FortranEntryPoint<Row, Types...>;
  };
  struct FortranText : Fortran {
    template <class Row, class... Types>
    using EntryPoint = FortranTextEntryPoint<Row, Types...>;
  };

  // NOLINTBEGIN(readability-identifier-naming): as the table spells them
  using c = C;
  using c_unchecked = C;
  using fortran = Fortran;
  using fortran_text = FortranText;
  // NOLINTEND(readability-identifier-naming)
};

// Returns the function that calls are to reach instead of `next`.
template <class Language, Role Kind, class Row, class... Types>
void* bind(void* next) {
  if constexpr (Language::takes(Kind)) {
    using EntryPoint = Language::template EntryPoint<Row, Types...>;
    EntryPoint::bind(next);
    return reinterpret_cast<void*>(&EntryPoint::call);
  }
  return next;
}

#define COPSE_DEFINE_ROW(symbol, language, role, handler, ...)                                    \
  struct Row_##symbol {                                                                           \
    [[gnu::always_inline]] static int handle(auto... arguments) { return handler(arguments...); } \
  };
COPSE_FUNCTIONS(COPSE_DEFINE_ROW)

struct Binder {
  std::string_view symbol;
  void* (*bind)(void* next);
};

#define COPSE_BINDER(symbol, language, role, handler, ...) \
  {#symbol, bind<Languages::language, Role::role, Row_##symbol __VA_OPT__(, ) __VA_ARGS__>},
constexpr auto binders = std::to_array<Binder>({COPSE_FUNCTIONS(COPSE_BINDER)});
// NOLINTEND(bugprone-macro-parentheses,readability-redundant-declaration)

const void* library_of(const void* function) {
  Dl_info home{};
  return dladdr(function, &home) != 0 ? home.dli_fbase : nullptr;
}

}  // namespace

bool is_in_mpi(void* function) {
  const void* const library = library_of(function);
  return library == library_of(dlsym(RTLD_DEFAULT, "PMPI_Init")) ||
         library == library_of(dlsym(RTLD_DEFAULT, "pmpi_init_"));
}

}  // namespace copse::pmpi

void* copse_interpose(const char* name, void* next) {
  for (const auto& [symbol, bind] : copse::pmpi::binders) {
    if (symbol == name) return bind(next);
  }
  return next;
}
