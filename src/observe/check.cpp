#include "observe/check.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "observe/phrases.hpp"
#include "observe/traffic.hpp"
#include "observe/watchdog.hpp"
#include "profile/words.hpp"

namespace copse::observe {
namespace {

constexpr int exchanges_per_call = 3;

int first_of(int a, int b) { return std::min(a, b); }

}  // namespace

// The exchanges about one call.
class Check::Hearing : public std::enable_shared_from_this<Hearing>, Immovable {
 public:
  Hearing(const Check& check, std::string communicator)
      : exchanges_(check.exchanges_),
        watchdog_(check.watchdog_),
        address_(check.address_),
        communicator_(std::move(communicator)) {}

  // `claim` has in words all that must be alike.
  void begin(std::string claim, const void* site, Traffic traffic) {
    claim_ = std::move(claim);
    site_ = site;
    traffic_ = std::move(traffic);
    const std::uint64_t signature = digest(claim_);
    vote_ = {signature, signature, traffic_.balance(group().rank())};
    exchanges_.allreduce<count_votes>(next_address(), std::span(&vote_, 1),
                                      then(&Hearing::testify));
  }

  bool is_agreed() const { return is_agreed_.load(std::memory_order_relaxed); }

 private:
  struct Vote {
    std::uint64_t least = 0;  // of the ranks' signatures
    std::uint64_t most = 0;
    std::uint64_t balance = 0;
  };

  struct Testimony {
    FixedText<248> words;
    std::size_t sent_bytes = 0;
  };

  static Vote count_votes(Vote a, Vote b) {
    return {std::min(a.least, b.least), std::max(a.most, b.most), a.balance + b.balance};
  }

  const coll::Group& group() const { return *address_.group; }

  SideCollectives::Address next_address() {
    ++address_.number;
    return address_;
  }

  SideCollectives::OnDone then(void (Hearing::*stage)()) {
    return [self = shared_from_this(), stage] { (*self.*stage)(); };
  }

  void testify() {
    if (vote_.least == vote_.most && vote_.balance == 0)
      return is_agreed_.store(true, std::memory_order_relaxed);
    watchdog_.hurry();
    const std::string words = site_ != nullptr ? claim_ + " at " + describe_site(site_) : claim_;
    given_.assign(group().size(), {decltype(Testimony::words)(words)});
    for (std::size_t i = 0; i < traffic_.sent_bytes.size(); ++i)
      given_[i].sent_bytes = traffic_.sent_bytes[i];
    heard_.resize(group().size());
    exchanges_.alltoall(next_address(), given_, heard_, then(&Hearing::complain));
  }

  void complain() {
    complaint_ = vote_.least != vote_.most ? list_claims() : find_wrong_length();
    speaker_ = complaint_.empty() ? std::numeric_limits<int>::max() : group().rank();
    exchanges_.allreduce<first_of>(next_address(), std::span(&speaker_, 1), then(&Hearing::speak));
  }

  void speak() {
    if (speaker_ != group().rank()) return;
    watchdog_.stop_job(fmt::format("COPSE_CHECK: the ranks disagree about a call on {}{}",
                                   profile::printable(communicator_), complaint_));
  }

  std::string list_claims() const {
    if (group().rank() != 0) return {};
    std::vector<Statement> statements(heard_.size());
    for (std::size_t i = 0; i < heard_.size(); ++i)
      statements[i] = {group().members()[i], heard_[i].words.text()};
    return list_by_words("", statements);
  }

  std::string find_wrong_length() const {
    for (std::size_t peer = 0; peer < traffic_.expected_bytes.size(); ++peer) {
      if (heard_[peer].sent_bytes == traffic_.expected_bytes[peer]) continue;
      return fmt::format(
          "\n  rank {0} sends {2} bytes to rank {1}: {3}"
          "\n  rank {1} expects {4} bytes from rank {0}: {5}",
          group().members()[peer], group().members()[group().rank()], heard_[peer].sent_bytes,
          heard_[peer].words.text(), traffic_.expected_bytes[peer], given_.front().words.text());
    }
    return {};
  }

  SideCollectives& exchanges_;
  Watchdog& watchdog_;
  SideCollectives::Address address_;
  std::string communicator_;
  std::string claim_;
  const void* site_ = nullptr;
  Traffic traffic_;
  Vote vote_;
  std::atomic<bool> is_agreed_{false};  // orders nothing
  std::vector<Testimony> given_;
  std::vector<Testimony> heard_;
  std::string complaint_;
  int speaker_ = 0;
};

Check::Check(SideCollectives& exchanges, Watchdog& watchdog,
             std::shared_ptr<const coll::Group> group, std::uint64_t context)
    : exchanges_(exchanges),
      watchdog_(watchdog),
      address_{std::move(group), mix(context, digest("check"))} {}

std::shared_ptr<Check::Hearing> Check::open_hearing(std::string communicator) {
  auto hearing = std::make_shared<Hearing>(*this, std::move(communicator));
  address_.number += exchanges_per_call;
  return hearing;
}

void Check::compare(const CallRecord& call_record, const coll::Collective& call,
                    std::string_view operator_name, std::string communicator) {
  std::string claim = describe(call_record.call_kind);
  if (has_equal_blocks(call.op) && call.op != Op::barrier) {
    claim += fmt::format(", {} bytes{}", call.bytes,
                         traits(call.op).shape == Shape::even ? " a block" : "");
  }
  if (!operator_name.empty()) claim += fmt::format(", {}", operator_name);
  const std::shared_ptr<Hearing> hearing = open_hearing(std::move(communicator));
  hearing->begin(std::move(claim), call_record.site,
                 Traffic::of(call, address_.group->rank(), address_.group->size()));
  if (call_record.call_kind.form != Form::nonblocking)
    exchanges_.wait_until([&] { return hearing->is_agreed(); });
}

void Check::finish(std::string communicator) {
  open_hearing(std::move(communicator))
      ->begin("no further call: it frees the communicator, or is in MPI_Finalize", nullptr, {});
}

}  // namespace copse::observe
