// From a call of the program's to the handler in its row of functions.h.
#pragma once

#include <type_traits>

#include "pmpi/call_site.hpp"
#include "pmpi/settings.hpp"
#include "pmpi/shim.hpp"
#include "pmpi/timed_call.hpp"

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

// One of timers.hpp, or void if the row's calls are not timed, or time themselves.
template <class Row>
struct Timing : std::type_identity<void> {};

// Whether the row has no handler.
template <class Row>
constexpr bool is_only_timed = false;

template <class Row, class... Types>
class EntryPoint {
 public:
  // Returns the function that calls are to reach instead of `address`. Threads that make their
  // first call at once all come here, and only the first may write.
  static void* bind(void* address, bool is_mpis_own) {
    [[maybe_unused]] static const bool once = is_next_in_mpi_ =
        (next_ = reinterpret_cast<decltype(next_)>(address), is_mpis_own);
    if constexpr (!std::is_void_v<Timer>) {
      if (process_settings().is_observing()) return reinterpret_cast<void*>(&call_observed);
    }
    return is_only_timed<Row> ? address : reinterpret_cast<void*>(&call);
  }

 private:
  using Timer = typename Timing<Row>::type;  // NOLINT(*-redundant-typename): for Clang 14

  static int call_observed(Types... given) {
    if constexpr (Timer::manner == TimedCall::Manner::polling) {
      Shim* const shim = Shim::current();
      observe::ThreadLog* const log = shim != nullptr ? shim->thread_log_if_any() : nullptr;
      if (log != nullptr && log->skips_poll()) return call(given...);
    }
    return call_timed(given...);
  }

  // An MPI may call its own public functions, and only the outermost call counts.
  [[gnu::noinline]] static int call_timed(Types... given) {
    Shim* const shim = Shim::current();
    observe::ThreadLog* const log = shim != nullptr ? shim->thread_log() : nullptr;
    const void* const frame = __builtin_frame_address(0);
    if (log == nullptr || log->is_in_call(frame)) return call(given...);
    TimedCall timed(*shim, *log, {Row::function, CallSites::of_this_call(), Timer::call_class},
                    frame);
    return Timer::time(timed, [&] { return call(given...); }, given...);
  }

  static int call(Types... given) {
    if constexpr (is_only_timed<Row>) {
      return next_(given...);
    } else if constexpr (only_follows_requests<Row>) {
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
