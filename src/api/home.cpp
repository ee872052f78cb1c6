#include "api/home.hpp"

#include <mutex>
#include <utility>

#include "base/machine.hpp"

namespace copse::api {
namespace {

struct Loan {
  std::weak_ptr<Home> home;
  std::function<void()> give_back;
};

std::mutex loan_mutex;

// Never destroyed, since an exit handler may finalise the MPI.
Loan& loan() {
  static Loan& only = *new Loan;
  return only;
}

}  // namespace

Home::Home(const p2p::Bootstrap& bootstrap, const Environment& environment,
           std::optional<coll::HostMpi> mpi)
    : engine_(bootstrap, environment, mpi),
      observer_(engine_),
      job_(bootstrap.allgather(random_word()).front() | 1) {}

// The worker may be noting a call.
Home::~Home() {
  if (engine_.runtime() != nullptr) engine_.runtime()->worker.stop();
}

void Home::lend(const std::shared_ptr<Home>& home) {
  const std::scoped_lock lock(loan_mutex);
  if (home->engine_.runtime() != nullptr && !home->engine_.leaves_network_to_mpi())
    loan().home = home;
}

std::shared_ptr<Home> Home::lent() {
  const std::scoped_lock lock(loan_mutex);
  return loan().home.lock();
}

void Home::withdraw() {
  const std::scoped_lock lock(loan_mutex);
  loan().home.reset();
}

void Home::on_recall(std::function<void()> give_back) {
  const std::scoped_lock lock(loan_mutex);
  loan().give_back = std::move(give_back);
}

void Home::end_loan() {
  std::unique_lock lock(loan_mutex);
  const Loan ended = std::exchange(loan(), {});
  lock.unlock();
  if (ended.give_back) ended.give_back();
}

}  // namespace copse::api
