#include "pmpi/datatypes.hpp"

#include <array>

#include "base/pool.hpp"
#include "pmpi/errors.hpp"

namespace copse::pmpi {

Datatypes::Datatypes(const Host& host) : host_(host), predefined_(host) {
  const auto drop = [](MPI_Datatype, int, void* reference, void*) -> int {
    removals_.fetch_add(1, std::memory_order_relaxed);
    delete static_cast<Reference*>(reference);
    return MPI_SUCCESS;
  };
  check(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, drop, &key_, nullptr));
}

Datatypes::~Datatypes() {
  removals_.fetch_add(1, std::memory_order_relaxed);
  PMPI_Type_free_keyval(&key_);
}

// A type stays committed, so a thread asks the MPI only about one that it has not just used.
Datatypes::Reference Datatypes::find_derived(MPI_Datatype handle, bool may_be_uncommitted) {
  struct Memo {
    MPI_Datatype handle;
    const Reference* type;
    std::uint64_t removals;
  };
  static thread_local std::array<Memo, 16> memos{};
  Memo& memo = memos[std::hash<MPI_Datatype>()(handle) * 0x9e3779b97f4a7c15 >> 60];
  const std::uint64_t removals = removals_.load(std::memory_order_relaxed);
  if (memo.handle == handle && memo.removals == removals) return *memo.type;
  if (may_be_uncommitted) return handle != MPI_DATATYPE_NULL ? attach(handle) : nullptr;
  if (!host_.accepts_datatype(handle)) return nullptr;
  memo = {handle, &attach(handle), removals};
  return *memo.type;
}

const Datatypes::Reference& Datatypes::attach(MPI_Datatype handle) {
  const std::scoped_lock lock(mutex_);
  void* attribute = nullptr;
  int is_set = 0;
  check(PMPI_Type_get_attr(handle, key_, static_cast<void*>(&attribute), &is_set));
  if (is_set != 0) return *static_cast<Reference*>(attribute);
  const Datatype* const twin = predefined_.find(Datatype::named_twin(handle));
  auto type = std::make_unique<Reference>(
      make_pooled<Datatype>(twin != nullptr ? *twin : Datatype::flatten(handle)));
  check(PMPI_Type_set_attr(handle, key_, type.get()));
  return *type.release();
}

}  // namespace copse::pmpi
