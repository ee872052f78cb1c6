#pragma once

#include <memory>
#include <string_view>

#include "api/shipment.hpp"
#include "base/pool.hpp"
#include "coll/collective.hpp"
#include "coll/group.hpp"
#include "copse/collective.hpp"

namespace copse::api {

// A collective in the engine's terms. It checks all that one rank can, and owns all that the result
// points to but the program's memory.
class Binding : Immovable {
 public:
  Binding(const coll::Group& group, const Collective& given);

  const coll::Collective& call() const { return call_; }
  // Empty for a call that has none.
  std::string_view operator_name() const { return operator_name_; }

 private:
  struct Side {
    Memory memory;
    PooledVector<std::size_t> starts;
  };

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const;
  void require_length(const char* what, std::size_t bytes, std::size_t wanted) const;

  void read_input(const Input& data);
  void read_output(const Output& data);
  const std::size_t* cut(const Input& all, const Counts& counts, Side& side);
  void read_scatter(const Collective& given, bool is_root);
  void read_gather(const Collective& given, bool is_root);
  void read_exchange(const Collective& given);
  void read_vectors(const Collective& given, bool has_result);
  void read_operator(const Collective& given);
  void find_overlap(const Collective& given);

  int rank_;
  std::size_t ranks_;
  coll::Collective call_;
  Side input_;
  Side output_;
  std::shared_ptr<const Reducer::Custom> custom_;
  datav::Reduction custom_reduction_;
  std::string_view operator_name_;
};

}  // namespace copse::api
