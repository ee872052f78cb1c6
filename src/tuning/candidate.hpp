#pragma once

#include <string>

#include "runtime/dispatcher.hpp"

namespace copse::tuning {

// All ranks of `world`, under one rule for one collective and none of the runtime's own.
class Candidate : Immovable {
 public:
  // Local. No two candidates of an runtime have the same `op` and `rule`.
  Candidate(runtime::Runtime& runtime, const runtime::Dispatcher& world, Op op, std::string rule)
      : rule_(std::move(rule)),
        selector_(with_only(runtime.settings(), op, rule_)),
        communicator_(runtime, group(runtime, world), mix(digest(rule_), index(op))) {}

  const std::string& rule() const { return rule_; }
  runtime::Dispatcher& communicator() { return communicator_; }

 private:
  static Settings with_only(Settings settings, Op op, const std::string& rule) {
    settings.default_to_mpi = false;
    settings.rules = {};
    settings.rules[index(op)].value = rule;
    return settings;
  }

  std::shared_ptr<const coll::Group> group(runtime::Runtime& runtime,
                                           const runtime::Dispatcher& world) {
    selector_.set_model(runtime.selector().model());
    return runtime.make_group(world.group()->members(), &selector_);
  }

  std::string rule_;
  coll::Selector selector_;
  runtime::Dispatcher communicator_;
};

}  // namespace copse::tuning
