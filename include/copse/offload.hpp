#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>

#include "copse/runtime.hpp"

namespace copse {

struct OffloadOptions {
  std::optional<int> core{};        // the worker's own, on which it then spins
  std::size_t queue_length = 1024;  // a command keeps its place until its operation has ended
};

// Hands operations to the process's worker thread, which runs them while the program computes.
// They keep their order, also with the calls that are made on a communicator itself. Thread-safe.
class Offload {
 public:
  explicit Offload(const Runtime& runtime, OffloadOptions options = {});
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  // What is unfinished goes on as any other operation.
  ~Offload();

  // Each throws Fault::full, and does nothing, if the queue has no place.
  [[nodiscard]] Request send(const Communicator& communicator, int rank, int tag, const Input& data,
                             SendMode mode = {}, Notifier notifier = {}) const;
  [[nodiscard]] Request receive(const Communicator& communicator, int source, Tags tags,
                                const Output& data, Notifier notifier = {}) const;
  [[nodiscard]] Request start(const Communicator& communicator, const Collective& collective,
                              Notifier notifier = {}) const;

 private:
  const std::shared_ptr<api::Comm>& comm_of(const Communicator& communicator) const;
  Request submit(std::shared_ptr<api::ApiRequest> operation) const;

  std::shared_ptr<api::Instance> instance_;
  std::size_t queue_length_;
  std::shared_ptr<std::atomic<std::size_t>> taken_places_;  // orders nothing
};

}  // namespace copse
