#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "pmpi/host.hpp"
#include "pmpi/predefined.hpp"

namespace copse::pmpi {

// The program's datatypes. A derived one is flattened when it is used. The result can be kept only
// in an attribute, because the handle is reused as soon as it is freed. Thread-safe.
class Datatypes : Immovable {
 public:
  // Keeps a derived type alive, should another thread free it during the call.
  using Reference = std::shared_ptr<const Datatype>;

  explicit Datatypes(const Host& host);
  ~Datatypes();

  // For a call on `count` elements. Null if the MPI would not take the handle as a datatype.
  const Datatype* find(MPI_Datatype handle, std::size_t count, Reference& keeper,
                       bool may_be_uncommitted = false) {
    if (const Datatype* const type = predefined_.find(handle)) return type;
    return (keeper = find_derived(handle, count, may_be_uncommitted)).get();
  }

  // Null unless it is predefined, and an array of it has no gaps.
  const Datatype* find_dense(MPI_Datatype handle) const { return predefined_.find_dense(handle); }

 private:
  Reference find_derived(MPI_Datatype handle, std::size_t count, bool may_be_uncommitted);
  // The caller of these holds the lock.
  bool is_worth_keeping(const Datatype& type, std::size_t count);
  const Reference* find_attached(MPI_Datatype handle) const;
  const Reference& attach(MPI_Datatype handle, Reference type) const;

  // Ends what threads remember. One that gets a reused handle has synchronised with its freeing.
  static inline std::atomic<std::uint64_t> removals_{1};

  const Host& host_;
  PredefinedTypes predefined_;
  int key_ = MPI_KEYVAL_INVALID;
  std::mutex mutex_;            // so that no thread replaces an attribute that another is reading
  std::uint64_t readings_ = 0;  // of simple types
};

}  // namespace copse::pmpi
