// From a call of the program's, in C or in Fortran, to the handler in its row of functions.h.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "pmpi/abi.hpp"

namespace copse::pmpi {

// What a call would have reached without copse. It takes C's arguments, and returns the error code.
template <class Function, int FirstIndex>
struct Next {
  static constexpr int first_index = FirstIndex;  // of an array, in the caller's language

  int operator()(auto... arguments) const { return function(arguments...); }

  Function function;
  // If not, another tool stands behind copse, and must not be passed by.
  const bool& is_mpis_own;
};

// Whether a function is in the MPI's library for C or for Fortran.
bool is_in_mpi(void* function);

// Threads that make their first call at once all bind an entry point, and only the first may write.
template <class Row, class Function>
struct Binding {
  static inline Function* next = nullptr;
  static inline bool is_next_in_mpi = false;

  static void bind(void* address) {
    [[maybe_unused]] static const bool once = is_next_in_mpi =
        (next = reinterpret_cast<Function*>(address), is_in_mpi(address));
  }
};

template <class Row, class... Types>
struct CEntryPoint : Binding<Row, int(Types...)> {
  static int call(Types... given) {
    return Row::handle(Next<int (*)(Types...), 0>{CEntryPoint::next, CEntryPoint::is_next_in_mpi},
                       given...);
  }
};

// Fortran passes by address what C passes by value. This holds only where its handles are C's.
template <class C>
struct FortranArgument {
  using Type = std::conditional_t<std::is_pointer_v<C>, C, const C*>;

  static C to_c(Type given) {
    if constexpr (std::is_same_v<C, MPI_Status*>) {
      return Abi::is_ignored_in_fortran(given) ? MPI_STATUS_IGNORE : given;
    } else if constexpr (std::is_pointer_v<C>) {
      return given;
    } else {
      return *given;
    }
  }

  // The program's own argument if the value is still that, since it may be wider than an int.
  static Type from_c(const C& value, Type given) {
    if (value == to_c(given)) return given;
    if constexpr (std::is_pointer_v<C>) {
      return value;
    } else {
      return &value;
    }
  }
};

// After C's arguments comes the place for the error code, which may be absent, and then `Hidden`.
template <class Row, class CArguments, class... Hidden>
struct FortranCall;

template <class Row, class... C, class... Hidden>
struct FortranCall<Row, std::tuple<C...>, Hidden...>
    : Binding<Row, void(typename FortranArgument<C>::Type..., int*, Hidden...)> {
  static void call(FortranArgument<C>::Type... given, int* optional_code, Hidden... hidden) {
    int own_code = MPI_SUCCESS;
    int* const code = optional_code != nullptr ? optional_code : &own_code;
    const auto call_next = [=](const C&... values) {
      FortranCall::next(FortranArgument<C>::from_c(values, given)..., code, hidden...);
      return *code;
    };
    *code = Row::handle(Next<decltype(call_next), 1>{call_next, FortranCall::is_next_in_mpi},
                        FortranArgument<C>::to_c(given)...);
  }
};

// A tuple of all but the last `Count` of the types.
template <std::size_t Count, class... Types>
struct AllButLast {
  template <std::size_t... Positions>
  static std::tuple<std::tuple_element_t<Positions, std::tuple<Types...>>...> pick(
      std::index_sequence<Positions...>);
  using Tuple = decltype(pick(std::make_index_sequence<sizeof...(Types) - Count>()));
};

template <class Row, class... Types>
using FortranEntryPoint = FortranCall<Row, typename AllButLast<1, Types...>::Tuple>;
template <class Row, class... Types>
using FortranTextEntryPoint =
    FortranCall<Row, typename AllButLast<2, Types...>::Tuple, std::size_t>;

}  // namespace copse::pmpi
