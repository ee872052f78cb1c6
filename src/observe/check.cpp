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

constexpr int side_collectives_per_call = 3;

int first_of(int a, int b) { return std::min(a, b); }

}  // namespace

// The comparison of one call between the ranks. It takes one side collective if they agree, and
// three if not.
class Check::Agreement : public std::enable_shared_from_this<Agreement>, Immovable {
 public:
  Agreement(const Check& check, std::string communicator)
      : side_collectives_(check.side_collectives_),
        watchdog_(check.watchdog_),
        address_(check.address_),
        communicator_(std::move(communicator)) {}

  // `description` has in words all that the ranks must have alike.
  void begin(std::string description, const void* site, Traffic traffic) {
    description_ = std::move(description);
    site_ = site;
    traffic_ = std::move(traffic);
    const std::uint64_t signature = digest(description_);
    summary_ = {signature, signature, traffic_.balance(group().rank())};
    side_collectives_.allreduce<combine_summaries>(next_address(), std::span(&summary_, 1),
                                                   then(&Agreement::exchange_details));
  }

  bool is_agreed() const { return is_agreed_.load(std::memory_order_relaxed); }

 private:
  struct Summary {
    std::uint64_t least = 0;  // of the ranks' signatures
    std::uint64_t most = 0;
    std::uint64_t balance = 0;
  };

  struct RankDetails {
    FixedText<248> words;
    std::size_t sent_bytes = 0;
  };

  static Summary combine_summaries(Summary a, Summary b) {
    return {std::min(a.least, b.least), std::max(a.most, b.most), a.balance + b.balance};
  }

  const coll::Group& group() const { return *address_.group; }

  SideCollectives::Address next_address() {
    ++address_.number;
    return address_;
  }

  SideCollectives::OnDone then(void (Agreement::*stage)()) {
    return [self = shared_from_this(), stage] { (*self.*stage)(); };
  }

  void exchange_details() {
    if (summary_.least == summary_.most && summary_.balance == 0)
      return is_agreed_.store(true, std::memory_order_relaxed);
    watchdog_.hurry();
    const std::string words =
        site_ != nullptr ? description_ + " at " + describe_site(site_) : description_;
    sent_.assign(group().size(), {decltype(RankDetails::words)(words)});
    for (std::size_t i = 0; i < traffic_.sent_bytes.size(); ++i)
      sent_[i].sent_bytes = traffic_.sent_bytes[i];
    received_.resize(group().size());
    side_collectives_.alltoall(next_address(), sent_, received_, then(&Agreement::elect_reporter));
  }

  void elect_reporter() {
    mismatch_ = summary_.least != summary_.most ? list_descriptions() : find_wrong_length();
    reporter_ = mismatch_.empty() ? std::numeric_limits<int>::max() : group().rank();
    side_collectives_.allreduce<first_of>(next_address(), std::span(&reporter_, 1),
                                          then(&Agreement::report_mismatch));
  }

  void report_mismatch() {
    if (reporter_ != group().rank()) return;
    watchdog_.stop_job(fmt::format("COPSE_CHECK: the ranks disagree about a call on {}{}",
                                   profile::printable(communicator_), mismatch_));
  }

  std::string list_descriptions() const {
    if (group().rank() != 0) return {};
    std::vector<Statement> statements(received_.size());
    for (std::size_t i = 0; i < received_.size(); ++i)
      statements[i] = {group().members()[i], received_[i].words.text()};
    return list_by_words("", statements);
  }

  std::string find_wrong_length() const {
    for (std::size_t peer = 0; peer < traffic_.expected_bytes.size(); ++peer) {
      if (received_[peer].sent_bytes == traffic_.expected_bytes[peer]) continue;
      return fmt::format(
          "\n  rank {0} sends {2} bytes to rank {1}: {3}"
          "\n  rank {1} expects {4} bytes from rank {0}: {5}",
          group().members()[peer], group().members()[group().rank()], received_[peer].sent_bytes,
          received_[peer].words.text(), traffic_.expected_bytes[peer], sent_.front().words.text());
    }
    return {};
  }

  SideCollectives& side_collectives_;
  Watchdog& watchdog_;
  SideCollectives::Address address_;
  std::string communicator_;
  std::string description_;
  const void* site_ = nullptr;
  Traffic traffic_;
  Summary summary_;
  std::atomic<bool> is_agreed_{false};  // orders nothing
  std::vector<RankDetails> sent_;
  std::vector<RankDetails> received_;
  std::string mismatch_;
  int reporter_ = 0;
};

Check::Check(SideCollectives& side_collectives, Watchdog& watchdog,
             std::shared_ptr<const coll::Group> group, std::uint64_t context)
    : side_collectives_(side_collectives),
      watchdog_(watchdog),
      address_{std::move(group), mix(context, digest("check"))} {}

std::shared_ptr<Check::Agreement> Check::new_agreement(std::string communicator) {
  auto agreement = std::make_shared<Agreement>(*this, std::move(communicator));
  address_.number += side_collectives_per_call;
  return agreement;
}

void Check::compare(const CallRecord& record, const coll::Collective& call,
                    std::string_view operator_name, std::string communicator) {
  std::string description = describe(record.kind, address_.group.get());
  if (has_equal_blocks(call.op) && call.op != Op::barrier) {
    description += fmt::format(", {} bytes{}", call.bytes,
                               traits(call.op).shape == Shape::even ? " a block" : "");
  }
  if (!operator_name.empty()) description += fmt::format(", {}", operator_name);
  const std::shared_ptr<Agreement> agreement = new_agreement(std::move(communicator));
  agreement->begin(std::move(description), record.site,
                   Traffic::of(call, address_.group->rank(), address_.group->size()));
  if (record.kind.form != Form::nonblocking)
    side_collectives_.wait_until([&] { return agreement->is_agreed(); });
}

void Check::finish(std::string communicator) {
  new_agreement(std::move(communicator))
      ->begin("no further call: it frees the communicator, or is in MPI_Finalize", nullptr, {});
}

}  // namespace copse::observe
