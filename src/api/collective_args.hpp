#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "api/user_buffer.hpp"
#include "base/pool.hpp"
#include "coll/collective.hpp"
#include "coll/group.hpp"
#include "copse/collective.hpp"

namespace copse::api {

// Translates the arguments of a public Collective into a coll::Collective. The constructor checks
// all that one rank can check alone. This object owns all that call() points to, except the
// program's buffers.
class CollectiveArgs : Immovable {
 public:
  CollectiveArgs(const coll::Group& group, const Collective& given);

  const coll::Collective& call() const { return call_; }
  // Empty for a collective that does not reduce.
  std::string_view operator_name() const { return operator_name_; }

 private:
  struct Side {
    UserBuffer memory;
    PooledVector<std::size_t> starts;
  };

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const;
  void require_length(const char* what, std::size_t bytes, std::size_t wanted) const;

  void read_input(const Input& data);
  void read_output(const Output& data);
  const std::size_t* block_starts(const Input& all, const Counts& counts, Side& side);
  void read_scatter(const Collective& given, bool is_root);
  void read_gather(const Collective& given, bool is_root);
  void read_alltoall(const Collective& given);
  void read_reduction(const Collective& given, bool has_result);
  void read_builtin(const Reducer& reducer, std::optional<Scalar> scalar);
  void read_operator(const Collective& given);
  void find_overlap(const Collective& given);

  int rank_;
  int job_rank_;  // by which errors name this rank
  std::size_t ranks_;
  bool is_reproducible_;
  coll::Collective call_;
  Side input_;
  Side output_;
  std::shared_ptr<const Reducer::Custom> custom_;
  datav::Reduction reduction_;
  std::string_view operator_name_;
};

}  // namespace copse::api
