#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "copse/bootstrap.hpp"
#include "copse/communicator.hpp"
#include "copse/remote.hpp"

namespace copse {

namespace api {
class Instance;
}

struct Options {
  // Such as {"bcast", "two_tree"} for COPSE_BCAST. They override the environment, and a later one
  // an earlier one.
  std::vector<std::pair<std::string, std::string>> settings{};

  // Moves arguments such as --copse-bcast=two_tree and --copse-check into the settings. It stops
  // at "--".
  Options& take_arguments(int& argc, char** argv);
};

// What this rank has put on its links, for collectives too.
struct Traffic {
  std::uint64_t packets = 0;  // each may hold several small messages
};

// copse in one process, which has one at a time. Thread-safe, but for starting and finishing.
class Runtime {
 public:
  // All three are collective, and fail alike on all ranks. The first two join the job that `copse
  // launch` has started, and without that make a job of one rank.
  explicit Runtime(const Options& options = {});
  Runtime(int& argc, char** argv, Options options = {});
  explicit Runtime(const Bootstrap& bootstrap, const Options& options = {});

  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // Finishes, and prints any error. If an exception is on its way, it waits for no other rank.
  ~Runtime();

  // Collective. Waits for quiescence and for all collectives, but not for promises, and cancels the
  // receives and sends that are left. Any later use of a handle throws.
  void finish();

  // Ends the runtime without waiting for other ranks, whose calls then fail with the `reason`.
  void abandon(const std::string& reason) noexcept;

  int rank() const;
  int size() const;
  Communicator world() const;
  Traffic traffic() const;

  // For a Python extension: the lines that have called it, less those in files whose paths start
  // with `library`. It takes the interpreter's lock, but does nothing unless calls are observed.
  CallSite python_site(std::string_view library) const;

  // Progress. These three and finish() also throw the errors that no request or notifier has taken.

  // Gives everything one turn, and runs the callbacks that are due. True if anything has happened.
  bool poll() const;
  void wait_until(const std::function<bool()>& is_done) const;
  // Collective. Returns once no message is on its way anywhere, no callback or handler is due or
  // running, and no promise is open.
  void quiesce() const;

  // As wait_until, for a thread that runs callbacks while others compute. It leaves errors to the
  // requests, and so throws only once the runtime has finished.
  void serve_until(const std::function<bool()>& is_done) const;

  // A request that the program ends itself.
  [[nodiscard]] std::pair<Request, Promise> user_request(Notifier notifier = {}) const;

  // Remote memory. The data of one rank's puts, gets and active messages reaches a target in the
  // order in which they were made. A handler may run after later data has come.

  // Local. The memory has no gaps.
  [[nodiscard]] Segment attach(const Output& memory) const;
  Delivery put(const Input& data, const Remote& to, DeliveryNotifiers notifiers = {}) const;
  [[nodiscard]] Request get(const Output& data, const Remote& from, Notifier notifier = {}) const;

  // Active messages

  // Local. An empty handler removes the one that has this number.
  void set_handler(int number, Handler handler) const;

  // The header is copied at once.
  Delivery send_active(int rank, int handler, const Input& header, const Input& payload = {},
                       DeliveryNotifiers notifiers = {}) const;
  Delivery send_active(std::span<const int> ranks, int handler, const Input& header,
                       const Input& payload = {}, DeliveryNotifiers notifiers = {}) const;
  // To the rank of each place, where the payload is put before the handler runs.
  Delivery send_active(const Remote& place, int handler, const Input& header, const Input& payload,
                       DeliveryNotifiers notifiers = {}) const;
  Delivery send_active(std::span<const Remote> places, int handler, const Input& header,
                       const Input& payload, DeliveryNotifiers notifiers = {}) const;

  // The longest payload that goes in one packet with its header, and less the further `rank` lags.
  std::size_t recommended_payload_bytes(int rank, std::size_t header_bytes = 0) const;

 protected:
  // As the destructor does.
  void end() noexcept;

 private:
  friend class Offload;

  std::shared_ptr<api::Instance> instance_;
  Communicator world_;
};

}  // namespace copse
