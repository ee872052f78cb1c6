// A random legal program: rounds that start operations and then complete them.
//
// It cannot deadlock: all ranks make the blocking calls in one order, and no rank waits for a
// request before it has taken every step of the round.
#pragma once

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "call.hpp"
#include "communicator.hpp"
#include "completion.hpp"
#include "constructors.hpp"
#include "dice.hpp"

namespace copse::test {

using Communicators = std::vector<std::shared_ptr<Communicator>>;

// Tags on MPI_COMM_WORLD. A program's messages count up from the last.
constexpr int verdict_tag = 0;
constexpr int relay_tag = 1;
constexpr int first_message_tag = 2;

// The first is MPI_COMM_WORLD.
inline Communicators long_lived_communicators(std::uint64_t seed) {
  Communicators made;
  const auto add = [&made](Communicator comm) {
    made.push_back(std::make_shared<Communicator>(std::move(comm)));
  };
  Dice dice(seed);
  add({predefined<MPI_Comm>(MPI_COMM_WORLD), "world"});
  for (int left = 6; left > 0; --left) {
    const Communicator& parent = dice.one_in(2) ? *made[0] : *dice.pick(made);
    add(random_communicator(dice.bits(), parent));
  }
  add({predefined<MPI_Comm>(MPI_COMM_SELF), "self"});
  return made;
}

class Program {
 public:
  Program(std::uint64_t seed, Communicators long_lived)
      : long_lived_(std::move(long_lived)), shared_(seed), own_(mix(~seed, world().rank)) {}

  // Returns how many collective calls it checked.
  int run() {
    comms_.resize(shared_.between(1, 3));
    // A seed that is used again makes a twin: the same constructors with the same arguments.
    for (std::uint64_t seed = shared_.bits(); auto& comm : comms_) {
      comm = choose_communicator(seed);
      if (!shared_.one_in(3)) seed = shared_.bits();
    }
    for (int rounds = shared_.between(1, 4); rounds > 0; --rounds) {
      while (shared_.one_in(3)) initialise();
      take(reordered(random_steps()));
      finish_round(rounds == 1);
      if (!persistent_.empty() && shared_.one_in(5)) free_last_persistent();
    }
    while (!persistent_.empty()) free_last_persistent();
    return calls_;
  }

 private:
  enum class Action : std::uint8_t { blocking, nonblocking, start, message, replace };

  struct Step {
    Action action;
    int target;  // An index into comms_, or into persistent_ for a start.
    std::uint64_t seed;
    int tag;
  };

  const Communicator& world() const { return *long_lived_[0]; }

  std::shared_ptr<Communicator> choose_communicator(std::uint64_t seed) const {
    whereabouts.activity = "making or freeing a communicator";
    Dice dice(seed);
    const auto& old = dice.one_in(3) ? long_lived_[0] : dice.pick(long_lived_);
    if (dice.one_in(2)) return old;
    return std::make_shared<Communicator>(random_communicator(dice.bits(), *old));
  }

  Operation* keep(Operation* operation) { return operations_.emplace_back(operation).get(); }

  Operation* call(std::uint64_t seed, const std::shared_ptr<Communicator>& comm, Form form) {
    Plan plan = random_plan(seed, *comm, form);
    if (plan.passed_on) spared_.push_back(comm);
    return keep(new Call(std::move(plan), *comm));
  }

  std::vector<Operation*> message(std::uint64_t seed, const Communicator& comm, int tag,
                                  bool persistent) {
    return {keep(new Message(seed, comm, tag, false, persistent)),
            keep(new Message(seed, comm, tag, true, persistent))};
  }

  void initialise() {
    const auto& comm = shared_.pick(comms_);
    const std::uint64_t seed = shared_.bits();
    if (shared_.one_in(5) || !has_mpi4()) {
      persistent_.push_back(message(seed, *comm, next_tag_++, true));
    } else {
      persistent_.push_back({call(seed, comm, Form::persistent)});
    }
  }

  void free_last_persistent() {
    for (Operation* operation : persistent_.back()) {
      whereabouts.activity = "MPI_Request_free of " + operation->description;
      MPI_Request_free(&operation->request);
      require(operation->request == MPI_REQUEST_NULL, "the handle is not null");
    }
    persistent_.pop_back();
  }

  std::vector<Step> random_steps() {
    using enum Action;
    std::vector<Step> steps;
    for (int left = shared_.among({1, 1, 2, 3, 5, 9}); left > 0; --left) {
      const Action action =
          shared_.one_in(12)
              ? replace
              : shared_.among({blocking, blocking, nonblocking, nonblocking, nonblocking, message});
      steps.push_back({action, shared_.below(comms_.size()), shared_.bits(), next_tag_++});
    }
    const bool together = shared_.one_in(2);
    for (const int index : shared_.order(persistent_.size())) {
      if (shared_.one_in(5)) continue;
      steps.insert(steps.begin() + (together ? 0 : shared_.below(steps.size() + 1)),
                   {start, index});
    }
    return steps;
  }

  // Whether ranks may take two steps in different orders.
  bool commute(const Step& a, const Step& b) const {
    const auto either = [&](Action action) { return a.action == action || b.action == action; };
    if (either(Action::replace)) return false;
    if (either(Action::message)) return true;
    // Intel MPI matches its own persistent calls in the order of their starts.
    const auto is_passed_on = [&](const Step& step) {
      return step.action == Action::start && persistent_[step.target].front()->fragile;
    };
    if (either(Action::start)) return !is_passed_on(a) && !is_passed_on(b);
    return either(Action::nonblocking) && a.target != b.target && !aliased(a.target, b.target);
  }

  // A replacement can make any two of comms_ the same communicator.
  bool aliased(int a, int b) const { return replacing_ || comms_[a] == comms_[b]; }

  std::vector<Step> reordered(std::vector<Step> steps) {
    if (shared_.one_in(3) || steps.size() < 2) return steps;
    replacing_ = std::ranges::count(steps, Action::replace, &Step::action) > 0;
    for (std::size_t left = 2 * steps.size() * steps.size(); left > 0; --left) {
      const int first = own_.below(steps.size() - 1);
      if (commute(steps[first], steps[first + 1]) && own_.one_in(2)) {
        std::swap(steps[first], steps[first + 1]);
      }
    }
    return steps;
  }

  void dawdle() {
    if (own_.one_in(40)) usleep(own_.among({1, 50, 300, 2500}));
  }

  void take(const std::vector<Step>& steps) {
    std::vector<Operation*> batch;
    for (const Step& step : steps) {
      if (step.action != Action::start || own_.one_in(4)) start_all(std::exchange(batch, {}));
      dawdle();
      switch (step.action) {
        case Action::blocking:
          call(step.seed, comms_[step.target], Form::blocking)->verify(nullptr);
          ++calls_;
          break;
        case Action::nonblocking:
          call(step.seed, comms_[step.target], Form::nonblocking);
          ++calls_;
          break;
        case Action::start:
          for (Operation* operation : persistent_[step.target]) batch.push_back(operation);
          if (persistent_[step.target].size() == 1) ++calls_;
          break;
        case Action::message: message(step.seed, *comms_[step.target], step.tag, false); break;
        case Action::replace:  // Frees a fresh communicator, whatever is pending on it.
          comms_[step.target].reset();
          comms_[step.target] = choose_communicator(step.seed);
          break;
      }
    }
    start_all(batch);
  }

  void start_all(const std::vector<Operation*>& batch) {
    if (batch.empty()) return;
    std::vector<MPI_Request> requests;
    whereabouts.activity = "a start";
    for (Operation* operation : batch) {
      operation->refill();
      operation->active = true;
      requests.push_back(operation->request);
      whereabouts.activity += "\n  of " + operation->description;
    }
    if (own_.one_in(2)) {
      MPI_Startall(static_cast<int>(requests.size()), requests.data());
    } else {
      for (MPI_Request& request : requests) MPI_Start(&request);
    }
    for (int index = 0; const Operation* operation : batch) {
      require(requests[index++] == operation->request, "the handle was changed");
    }
  }

  // In a relay one rank sits in MPI_Recv, its calls pending, until another has completed them.
  void finish_round(bool last) {
    const int waiter = shared_.below(world().size);
    const int finisher = shared_.below(world().size);
    const bool relay = shared_.one_in(4) && waiter != finisher;
    const bool finishes = relay && world().rank == finisher;
    if (relay && world().rank == waiter) {
      whereabouts.activity = fmt::format("MPI_Recv, until rank {} completes its calls", finisher);
      MPI_Recv(nullptr, 0, MPI_BYTE, finisher, relay_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    complete(last || finishes || !own_.one_in(4));
    if (finishes) MPI_Send(nullptr, 0, MPI_BYTE, waiter, relay_tag, MPI_COMM_WORLD);
  }

  // Persistent requests at least, since the next round may start them again.
  void complete(bool everything) {
    const auto due = [everything](const auto& operation) {
      return operation->active && (everything || operation->persistent);
    };
    while (std::ranges::any_of(operations_, due) || own_.one_in(4)) {
      std::erase_if(operations_,
                    [](const auto& done) { return done->request == MPI_REQUEST_NULL; });
      std::vector<Operation*> chosen;
      for (const auto& operation : operations_) {
        if (own_.one_in(6) || (operation->fragile && !operation->active)) continue;
        chosen.push_back(operation.get());
      }
      dawdle();
      Completion(own_, chosen).run(own_);
    }
  }

  Communicators long_lived_;
  Dice shared_;  // Rolls alike on all ranks.
  Dice own_;
  Communicators comms_;
  Communicators spared_;  // Open MPI crashes if one is freed under a call of its own.
  std::vector<std::unique_ptr<Operation>> operations_;
  std::vector<std::vector<Operation*>> persistent_;  // Each a call, or both ends of a message.
  bool replacing_ = false;
  int next_tag_ = first_message_tag;
  int calls_ = 0;
};

}  // namespace copse::test
