#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/dispatcher.hpp"

namespace copse::tuning {

// Some ranks of the job, under one rule for one collective and none of the runtime's own.
class Candidate : Immovable {
 public:
  // Local. No two candidates that make calls have the same `members`, `op`, `rule` and `link`. A
  // `link` replaces the one that the runtime assumes between nodes.
  Candidate(runtime::Runtime& runtime, std::vector<int> members, Op op, std::string rule,
            const std::optional<coll::Link>& link = {})
      : rule_(std::move(rule)),
        selector_(with_only(runtime.settings(), op, rule_)),
        group_(make_group(runtime, std::move(members), link)),
        communicator_(runtime, group_,
                      mix(mix(digest(rule_), group_->hash()), 2 * index(op) + (link ? 1 : 0))) {}

  const std::string& rule() const { return rule_; }
  runtime::Dispatcher& communicator() { return communicator_; }

 private:
  static Settings with_only(Settings settings, Op op, const std::string& rule) {
    settings.default_to_mpi = false;
    settings.rules = {};
    settings.rules[index(op)].value = rule;
    return settings;
  }

  std::shared_ptr<const coll::Group> make_group(runtime::Runtime& runtime, std::vector<int> members,
                                                const std::optional<coll::Link>& link) {
    coll::CostModel model = runtime.selector().model();
    model.network = link.value_or(model.network);
    selector_.set_model(model);
    return runtime.make_group(std::move(members), &selector_);
  }

  std::string rule_;
  coll::Selector selector_;
  std::shared_ptr<const coll::Group> group_;
  runtime::Dispatcher communicator_;
};

}  // namespace copse::tuning
