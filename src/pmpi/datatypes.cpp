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
Datatypes::Reference Datatypes::find_derived(MPI_Datatype handle, std::size_t count,
                                             bool may_be_uncommitted) {
  struct Memo {
    MPI_Datatype handle;
    const Reference* type;
    std::uint64_t removals;
  };
  static thread_local std::array<Memo, 16> memos{};
  Memo& memo = memos[std::hash<MPI_Datatype>()(handle) * 0x9e3779b97f4a7c15 >> 60];
  const std::uint64_t removals = removals_.load(std::memory_order_relaxed);
  if (memo.handle == handle && memo.removals == removals) return *memo.type;
  if (handle == MPI_DATATYPE_NULL || !(may_be_uncommitted || host_.accepts_datatype(handle)))
    return nullptr;
  const std::scoped_lock lock(mutex_);
  const Reference* kept = find_attached(handle);
  if (kept == nullptr) {
    Reference type = make_pooled<Datatype>(Datatype::flatten(handle, predefined_));
    if (!is_worth_keeping(*type, count)) return type;
    kept = &attach(handle, std::move(type));
  }
  if (!may_be_uncommitted) memo = {handle, kept, removals};
  return *kept;
}

// Programs often make a simple type for one short call, and an attribute takes longer than to read
// that type again (bench/sweep, "make, bcast and free"). So only some such readings are kept, which
// soon catches each type that lasts. They are drawn at random, so that no cycle of types escapes.
bool Datatypes::is_worth_keeping(const Datatype& type, std::size_t count) {
  constexpr std::size_t most_simple_arguments = 24;
  constexpr std::size_t most_short_bytes = 2 * kib;
  constexpr std::uint64_t readings_for_each_kept = 16;
  return type.arguments > most_simple_arguments || count * type.bytes() > most_short_bytes ||
         mix(0, ++readings_) % readings_for_each_kept == 0;
}

const Datatypes::Reference* Datatypes::find_attached(MPI_Datatype handle) const {
  void* attribute = nullptr;
  int is_set = 0;
  check(PMPI_Type_get_attr(handle, key_, static_cast<void*>(&attribute), &is_set));
  return is_set != 0 ? static_cast<Reference*>(attribute) : nullptr;
}

const Datatypes::Reference& Datatypes::attach(MPI_Datatype handle, Reference type) const {
  auto kept = std::make_unique<Reference>(std::move(type));
  check(PMPI_Type_set_attr(handle, key_, kept.get()));
  return *kept.release();
}

}  // namespace copse::pmpi
