#include "pmpi/datatypes.hpp"

#include "pmpi/errors.hpp"

namespace copse::pmpi {

Datatypes::Datatypes(const Host& host) : host_(host), predefined_(host) {
  const auto drop = [](MPI_Datatype, int, void* reference, void*) -> int {
    delete static_cast<Reference*>(reference);
    return MPI_SUCCESS;
  };
  check(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, drop, &key_, nullptr));
}

Datatypes::~Datatypes() { PMPI_Type_free_keyval(&key_); }

Datatypes::Reference Datatypes::find_derived(MPI_Datatype handle, bool may_be_uncommitted) {
  if (may_be_uncommitted ? handle == MPI_DATATYPE_NULL : !host_.accepts_datatype(handle))
    return nullptr;
  if (Reference type = cached(handle)) return type;
  const std::scoped_lock lock(mutex_);
  if (Reference type = cached(handle)) return type;
  const Datatype* const twin = predefined_.find(Datatype::named_twin(handle));
  Reference type =
      std::make_shared<const Datatype>(twin != nullptr ? *twin : Datatype::flatten(handle));
  check(PMPI_Type_set_attr(handle, key_, new Reference(type)));
  return type;
}

Datatypes::Reference Datatypes::cached(MPI_Datatype handle) const {
  void* reference = nullptr;
  int is_set = 0;
  check(PMPI_Type_get_attr(handle, key_, static_cast<void*>(&reference), &is_set));
  return is_set != 0 ? *static_cast<Reference*>(reference) : nullptr;
}

}  // namespace copse::pmpi
