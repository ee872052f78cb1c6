#pragma once

#include <string>

#include "coll/communicator.hpp"

namespace copse::tuning {

// All ranks of `world`, under one rule for one collective and none of the engine's own.
class Candidate : Pinned {
 public:
  // Local. No two candidates of an engine have the same `op` and `rule`.
  Candidate(coll::Engine& engine, const coll::Communicator& world, Op op, std::string rule)
      : rule_(std::move(rule)),
        selector_(with_only(engine.settings(), op, rule_)),
        communicator_(engine, team(engine, world), mix(digest(rule_), index(op))) {}

  const std::string& rule() const { return rule_; }
  coll::Communicator& communicator() { return communicator_; }

 private:
  static Settings with_only(Settings settings, Op op, const std::string& rule) {
    settings.default_to_mpi = false;
    settings.rules = {};
    settings.rules[index(op)].value = rule;
    return settings;
  }

  std::shared_ptr<const coll::Team> team(coll::Engine& engine, const coll::Communicator& world) {
    selector_.set_model(engine.selector().model());
    return std::make_shared<const coll::Team>(engine, world.team()->members(), &selector_);
  }

  std::string rule_;
  coll::Selector selector_;
  coll::Communicator communicator_;
};

}  // namespace copse::tuning
