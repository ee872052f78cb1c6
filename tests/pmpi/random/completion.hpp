// Completes requests by each of MPI's means, and checks flags, indices, statuses and handles.
#pragma once

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <vector>

#include "dice.hpp"
#include "failure.hpp"
#include "operation.hpp"

namespace copse::test {

// One call, repeated until it reports something, over operations in any state and null requests.
class Completion {
 public:
  Completion(Dice& dice, std::vector<Operation*> operations) : operations_(std::move(operations)) {
    fragile_ = std::ranges::any_of(operations_, &Operation::fragile);
    operations_.resize(operations_.size() + dice.between(1, 2));
    dice.shuffle(operations_);
    for (const Operation* operation : operations_) {
      requests_.push_back(operation != nullptr ? operation->request : MPI_REQUEST_NULL);
    }
    statuses_.resize(requests_.size());
    ignore_statuses_ = dice.one_in(3);
    chosen_ = dice.below(requests_.size());
    if (!active(chosen_)) chosen_ = dice.below(requests_.size());
  }

  void run(Dice& dice) {
    constexpr std::array methods{Method{"MPI_Wait", &Completion::one, true},
                                 Method{"MPI_Test", &Completion::one, false},
                                 Method{"MPI_Waitall", &Completion::all, true},
                                 Method{"MPI_Testall", &Completion::all, false},
                                 Method{"MPI_Waitany", &Completion::any, true},
                                 Method{"MPI_Testany", &Completion::any, false},
                                 Method{"MPI_Waitsome", &Completion::some, true},
                                 Method{"MPI_Testsome", &Completion::some, false},
                                 Method{"MPI_Request_get_status", &Completion::peek, false}};
    const Method& method = dice.pick(methods);
    if (fragile_ && method.attempt == &Completion::all && !method.waits) return;
    name_ = method.name;
    std::string pending = name_;
    for (int index = 0; index < count(); ++index) {
      if (active(index)) pending += "\n  with " + operations_[index]->description;
    }
    idle_ = pending == name_;
    whereabouts.activity = pending;
    while (!(this->*method.attempt)(method.waits)) {
      require(!idle_, "incomplete, though no request is active");
      check_handles();
      sched_yield();
    }
    check_handles();
  }

 private:
  struct Method {
    const char* name;
    bool (Completion::*attempt)(bool waits);
    bool waits;
  };

  int count() const { return static_cast<int>(requests_.size()); }
  bool active(int index) const {
    return operations_[index] != nullptr && operations_[index]->active;
  }
  MPI_Status* status() { return ignore_statuses_ ? MPI_STATUS_IGNORE : statuses_.data(); }
  MPI_Status* statuses() { return ignore_statuses_ ? MPI_STATUSES_IGNORE : statuses_.data(); }

  bool one(bool waits) {
    int done = 1;
    MPI_Request* request = &requests_[chosen_];
    waits ? MPI_Wait(request, status()) : MPI_Test(request, &done, status());
    if (done != 0) retire(chosen_, 0);
    return done != 0;
  }

  bool all(bool waits) {
    int done = 1;
    waits ? MPI_Waitall(count(), requests_.data(), statuses())
          : MPI_Testall(count(), requests_.data(), &done, statuses());
    for (int index = 0; done != 0 && index < count(); ++index) retire(index, index);
    return done != 0;
  }

  bool any(bool waits) {
    int done = 1;
    int index = count();
    waits ? MPI_Waitany(count(), requests_.data(), &index, status())
          : MPI_Testany(count(), requests_.data(), &index, &done, status());
    require((index == MPI_UNDEFINED) == (idle_ || done == 0), "index and flag do not fit");
    if (index != MPI_UNDEFINED) retire_reported(index, 0);
    return done != 0;
  }

  bool some(bool waits) {
    int done = count() + 1;
    std::vector<int> indices(requests_.size(), -1);
    (waits ? MPI_Waitsome : MPI_Testsome)(count(), requests_.data(), &done, indices.data(),
                                          statuses());
    require(idle_ ? done == MPI_UNDEFINED : done >= (waits ? 1 : 0) && done <= count(),
            "wrong count of completed requests");
    for (int place = 0; !idle_ && place < done; ++place) retire_reported(indices[place], place);
    return done != 0;
  }

  // The result must be there before any call that would free the request.
  bool peek(bool) {
    int done = 0;
    MPI_Request_get_status(requests_[chosen_], &done, status());
    if (done == 0) return false;
    verify(chosen_, 0);
    ignore_statuses_ = true;  // MPICH 5.0 gives a persistent receive's status only once.
    require(one(false), "MPI_Test denies that the request is complete");
    return true;
  }

  void verify(int index, int place) {
    const MPI_Status* found = ignore_statuses_ ? nullptr : &statuses_[place];
    Operation* operation = operations_[index];
    whereabouts.activity = fmt::format("{} of {}{}", name_, active(index) ? "" : "inactive ",
                                       operation != nullptr ? operation->description : "null");
    if (active(index)) return operation->verify(found);
    require(
        found == nullptr || (found->MPI_SOURCE == MPI_ANY_SOURCE && found->MPI_TAG == MPI_ANY_TAG),
        "the status is not empty");
  }

  void retire(int index, int place) {
    verify(index, place);
    Operation* operation = operations_[index];
    if (operation == nullptr) return;
    operation->active = false;
    if (!operation->persistent) operation->request = MPI_REQUEST_NULL;
  }

  void retire_reported(int index, int place) {
    require(index >= 0 && index < count() && active(index), "the index of no active request");
    retire(index, place);
  }

  void check_handles() const {
    for (int index = 0; index < count(); ++index) {
      const Operation* operation = operations_[index];
      require(requests_[index] == (operation != nullptr ? operation->request : MPI_REQUEST_NULL),
              "a handle was changed or kept wrongly");
    }
  }

  std::vector<Operation*> operations_;
  std::vector<MPI_Request> requests_;
  std::vector<MPI_Status> statuses_;
  const char* name_ = "";
  bool ignore_statuses_ = false;
  bool idle_ = false;
  bool fragile_ = false;
  int chosen_ = 0;  // For the calls that take one request.
};

}  // namespace copse::test
