// From a call of the program's to the handler in its row of functions.h.
#pragma once

namespace copse::pmpi {

// What a call would have reached without copse.
template <class... Types>
struct Next {
  int operator()(Types... arguments) const { return function(arguments...); }

  int (*function)(Types...);
  // If not, another tool stands behind copse, and must not be passed by.
  const bool& is_mpis_own;
};

// Whether a function is in the MPI's library.
bool is_in_mpi(void* function);

template <class Row, class... Types>
class EntryPoint {
 public:
  // Returns the function that calls are to reach instead of `address`. Threads that make their
  // first call at once all come here, and only the first may write.
  static void* bind(void* address) {
    [[maybe_unused]] static const bool once = is_next_in_mpi_ =
        (next_ = reinterpret_cast<decltype(next_)>(address), is_in_mpi(address));
    return reinterpret_cast<void*>(&call);
  }

 private:
  static int call(Types... given) {
    return Row::handle(Next<Types...>{next_, is_next_in_mpi_}, given...);
  }

  static inline int (*next_)(Types...) = nullptr;
  static inline bool is_next_in_mpi_ = false;
};

}  // namespace copse::pmpi
