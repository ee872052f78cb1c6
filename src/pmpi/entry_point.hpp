// From a call of the program's to the handler in its row of functions.h.
#pragma once

#include "pmpi/shim.hpp"

namespace copse::pmpi {

// What a call would have reached without copse.
template <class... Types>
struct Next {
  int operator()(Types... arguments) const { return function(arguments...); }

  int (*function)(Types...);
  // If not, another tool stands behind copse, and must not be passed by.
  const bool& is_mpis_own;
};

// Whether the row's handler is called only while there is a shim that follows requests.
template <class Row>
constexpr bool only_follows_requests = false;

template <class Row, class... Types>
class EntryPoint {
 public:
  // Returns the function that calls are to reach instead of `address`. Threads that make their
  // first call at once all come here, and only the first may write.
  static void* bind(void* address, bool is_mpis_own) {
    [[maybe_unused]] static const bool once = is_next_in_mpi_ =
        (next_ = reinterpret_cast<decltype(next_)>(address), is_mpis_own);
    return reinterpret_cast<void*>(&call);
  }

 private:
  static int call(Types... given) {
    if constexpr (only_follows_requests<Row>) {
      const Shim* const shim = Shim::current();
      return shim != nullptr && shim->follows_requests() ? handle_apart(given...) : next_(given...);
    } else {
      return Row::handle(Next<Types...>{next_, is_next_in_mpi_}, given...);
    }
  }

  // A program may poll millions of times a second, so a call that is passed on gets no stack frame.
  [[gnu::noinline]] static int handle_apart(Types... given) {
    return Row::handle(Next<Types...>{next_, is_next_in_mpi_}, given...);
  }

  static inline int (*next_)(Types...) = nullptr;
  static inline bool is_next_in_mpi_ = false;
};

}  // namespace copse::pmpi
