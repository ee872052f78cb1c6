#include "analysis/simulated_memory.hpp"

#include <algorithm>

#include "analysis/flaw.hpp"
#include "coll/hazards.hpp"

namespace copse::analysis {
namespace {

using Kind = Step::Kind;

// Most lists are sorted.
bool contains(Ranks ranks, int rank) {
  const auto likely = std::ranges::lower_bound(ranks, rank);
  return (likely != ranks.end() && *likely == rank) || std::ranges::count(ranks, rank) > 0;
}

// The smallest that holds both.
Domain common_domain(Locality a, Locality b) {
  return *std::ranges::find_if(all_domains,
                               [&](Domain domain) { return a.up_to(domain) == b.up_to(domain); });
}

}  // namespace

SimulatedMemory::SimulatedMemory(const SimulatedJob& job, const coll::NodeModel& model)
    : job_(job), model_(model), ranks_(job.ranks()) {}

void SimulatedMemory::check_peers(int rank, Ranks peers) const {
  for (const int peer : peers) {
    if (peer < 0 || peer >= job_.ranks() ||
        job_.nodes().node_of(peer) != job_.nodes().node_of(rank)) {
      throw Flaw(Property::matching,
                 "in round {}, rank {} shares memory with rank {}, which is not in its node",
                 round_, rank, peer);
    }
  }
}

void SimulatedMemory::check_regions(int rank, const Step& step) const {
  const bool has_both = step.from.buffer == Buffer::shared && step.into.buffer == Buffer::shared;
  const bool folds_in_place = step.kind == Kind::prepend || step.kind == Kind::append;
  const bool fills = step.kind == Kind::copy || step.kind == Kind::read;
  const auto is_allowed = [&](const Region& region, bool may_have_parts) {
    return region.is_one_run() || (may_have_parts && region.buffer != Buffer::shared);
  };
  if (!step.is_local() || (folds_in_place && !has_both) ||
      (step.from.buffer == Buffer::shared && !folds_in_place &&
       (step.kind != Kind::copy || has_both)) ||
      !is_allowed(step.from, fills) || !is_allowed(step.into, step.kind == Kind::read)) {
    throw Flaw(Property::buffers,
               "in round {}, rank {} has a step in shared memory with regions that it cannot take",
               round_, rank);
  }
}

// A loan lasts until the next round at most, and nothing may write to it meanwhile.
void SimulatedMemory::check_loans(int round, int rank, std::span<const Step> steps, bool is_last) {
  std::optional<Step>& loan = ranks_[rank].loan;
  bool is_due = loan.has_value() || is_last;
  for (const Step& step : steps) {
    if (!loan) {
      if (step.kind == Kind::lend) loan = step;
    } else if (step.kind == Kind::take_back && step.from == loan->from &&
               std::ranges::equal(step.peers, loan->peers)) {
      loan.reset();
    } else if (step.kind == Kind::lend || coll::overlap(job_.call(rank), step.into, loan->from)) {
      is_due = true;
      break;
    }
  }
  if (!loan || !is_due) return;
  throw Flaw(Property::buffers, "in round {}, rank {} goes on without taking back what it has lent",
             round, rank);
}

void SimulatedMemory::check_step(int rank, const Step& step) const {
  if (!job_.shares_memory())
    throw Flaw(Property::buffers, "it uses shared memory, but its Algorithm does not say so");
  check_regions(rank, step);
  if (step.peers.data() != job_.call(rank).node_ranks().data() ||
      step.peers.size() > job_.call(rank).node_ranks().size()) {
    check_peers(rank, step.peers);
  }
}

void SimulatedMemory::declare(int round, int rank, std::span<const Step> steps) {
  round_ = round;
  Publication& publication = own(rank) = {};
  int uses = 0;  // of the round's one flag
  for (const Step& step : steps) {
    if (!step.uses_shared_memory()) continue;
    check_step(rank, step);
    if (step.touches_publication() && publication.round == round) {
      throw Flaw(Property::buffers, "in round {}, rank {} touches what it has published", round,
                 rank);
    }
    if (step.into.buffer == Buffer::shared)
      publication.bytes =
          std::max(publication.bytes, step.into.run.offset_bytes + step.into.run.bytes);
    if (step.kind != Kind::publish && step.kind != Kind::lend && step.kind != Kind::pull) continue;
    uses += step.kind != Kind::publish || publication.round != round || publication.is_loan ? 1 : 0;
    publication.round = round;
    publication.is_loan = step.kind != Kind::publish;
    publication.readers.push_back(step.kind == Kind::pull ? job_.call(rank).only(step.peer)
                                                          : step.peers);
    if (step.kind == Kind::lend) publication.bytes = step.from.run.bytes;
  }
  if (uses > 1 || (!publication.is_loan && publication.bytes > most_published_bytes)) {
    throw Flaw(Property::buffers, "in round {}, rank {} publishes more than a round allows", round,
               rank);
  }
}

SimulatedMemory::Publication& SimulatedMemory::find(int rank, int peer, const Step& step, Run run) {
  check_peers(rank, {&peer, 1});
  const int round = round_ - (step.source.is_previous ? 1 : 0);
  Publication& theirs = ranks_[peer].publications[(round + 2) % 2];
  const bool wants_loan = step.kind == Kind::pull || step.kind == Kind::take_back;
  if (round < 0 || peer == rank || theirs.round != round || theirs.is_loan != wants_loan ||
      run.offset_bytes > theirs.bytes || run.bytes > theirs.bytes - run.offset_bytes) {
    throw Flaw(Property::matching, "in round {}, rank {} reads what rank {} does not publish",
               round_, rank, peer);
  }
  const auto names_rank = [&](Ranks readers) { return contains(readers, rank); };
  if (round < ranks_[rank].last_read_round || std::ranges::none_of(theirs.readers, names_rank)) {
    throw Flaw(Property::buffers, "in round {}, rank {} reads memory that rank {} may have reused",
               round_, rank, peer);
  }
  return theirs;
}

// The misses of several flags overlap.
std::optional<double> SimulatedMemory::fetch(int rank, const Step& step, Ranks peers,
                                             double start_seconds) {
  const int own = step.kind == Kind::reduce_from ? step.peer : rank;
  const auto visit_peers = [&](auto visit) {
    std::size_t gap_bytes = step.source.gap_bytes;
    for (const int& peer : peers) {
      if (peer == own && step.kind != Kind::read && step.kind != Kind::pull) {
        gap_bytes = 0;
        continue;
      }
      const Run run{step.source.offset_bytes - gap_bytes, job_.call(rank).bytes_of(step.into)};
      if (!visit(peer, find(rank, peer, step, run), run)) return false;
    }
    return true;
  };
  if (!visit_peers(
          [](int, const Publication& theirs, Run) { return theirs.raised_at.has_value(); }))
    return {};

  RankState& state = ranks_[rank];
  double arrival = start_seconds;
  double copying = 0;
  visit_peers([&](int peer, Publication& theirs, Run run) {
    const Domain domain = common_domain(job_.locality(rank), job_.locality(peer));
    start_seconds += model_.flag_seconds;
    arrival = std::max({arrival, start_seconds, *theirs.raised_at + model_.hop_seconds(domain)});
    copying += work(rank, run.bytes);
    ++state.flags;
    state.hops = std::max(state.hops, theirs.hops + 1);
    count_crossings(rank, peer, theirs, run);
    return true;
  });
  state.last_read_round = round_ - (step.source.is_previous ? 1 : 0);
  return arrival + copying;
}

void SimulatedMemory::count_crossings(int rank, int peer, Publication& publication, Run run) {
  const Locality here = job_.locality(rank);
  const int node = job_.nodes().node_of(rank);
  for (const Domain domain : std::span(all_domains).first(counts_.crossing_bytes.size())) {
    if (run.bytes == 0 || here.up_to(domain) == job_.locality(peer).up_to(domain) ||
        !publication.fetched.emplace(domain, here.up_to(domain), run.offset_bytes).second) {
      return;
    }
    counts_.crossing_bytes[static_cast<std::size_t>(domain)] += run.bytes;
    if (domain == Domain::cache) numa_bytes_[{node, here.up_to(Domain::numa_node)}] += run.bytes;
    if (domain == Domain::socket) socket_bytes_[{node, here.up_to(Domain::socket)}] += run.bytes;
  }
}

void SimulatedMemory::raise(int rank, double seconds) {
  Publication& publication = own(rank);
  if (publication.raised_at) return;
  publication.raised_at = seconds;
  publication.hops = ranks_[rank].hops;
}

std::optional<double> SimulatedMemory::attempt(int rank, const Step& step, double start_seconds) {
  switch (step.kind) {
    case Kind::publish:
    case Kind::lend: raise(rank, start_seconds); return start_seconds;
    case Kind::read: return fetch(rank, step, {&step.peer, 1}, start_seconds);
    case Kind::reduce_from:
    case Kind::take_back: return fetch(rank, step, step.peers, start_seconds);
    case Kind::pull: {
      std::optional<double> end = fetch(rank, step, {&step.peer, 1}, start_seconds);
      if (!end) return {};
      *end += model_.pull_seconds(step.into.run.bytes);
      raise(rank, *end);
      return end;
    }
    default: return start_seconds + work(rank, job_.call(rank).bytes_of(step.into));
  }
}

double SimulatedMemory::work(int rank, std::size_t bytes) {
  ranks_[rank].bytes += bytes;
  return static_cast<double>(bytes) / model_.core_bytes_per_second;
}

MemoryCounts SimulatedMemory::counts() const {
  MemoryCounts counts = counts_;
  counts.most_flags = std::ranges::max_element(ranks_, {}, &RankState::flags)->flags;
  counts.most_bytes = std::ranges::max_element(ranks_, {}, &RankState::bytes)->bytes;
  counts.least_bytes = std::ranges::min_element(ranks_, {}, &RankState::bytes)->bytes;
  counts.hops = std::ranges::max_element(ranks_, {}, &RankState::hops)->hops;
  return counts;
}

double SimulatedMemory::least_seconds() const {
  double seconds = 0;
  for (const auto& [domain, bytes] : numa_bytes_)
    seconds = std::max(seconds, static_cast<double>(bytes) / model_.numa_bytes_per_second);
  for (const auto& [domain, bytes] : socket_bytes_)
    seconds = std::max(seconds, static_cast<double>(bytes) / model_.socket_bytes_per_second);
  return seconds;
}

}  // namespace copse::analysis
