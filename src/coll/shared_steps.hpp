#pragma once

#include <cstdint>
#include <span>

#include "base/immovable.hpp"
#include "coll/buffers.hpp"
#include "coll/lent_publication.hpp"
#include "coll/turn.hpp"
#include "copse/schedule.hpp"
#include "datav/reduction.hpp"

namespace copse::coll {

// Takes the steps of a schedule that use shared memory, one after another. No function waits: one
// that returns false is to be called again.
class SharedSteps : Immovable {
 public:
  // `turn` has been described. `buffers` outlives this object.
  SharedSteps(Turn& turn, const Buffers& buffers, const datav::Reduction* reduction)
      : turn_(turn), buffers_(buffers), call_(buffers.call()), reduction_(reduction) {}
  ~SharedSteps() {
    if (recall_ != nullptr) recall_->raise();
  }

  // From now on, publications from the program's shared arrays are lent instead of copied.
  void lend_where_possible();
  // False while other ranks may still read what this one has lent. The call cannot end before.
  bool try_end_loans();

  // Takes `steps[position]`, which is of this `round`. If a pull is refused, the message that takes
  // its place is added to the steps.
  bool attempt(int round, Steps& steps, std::size_t position);

  // For a step that has been waiting for long. Throws if its peer is in another call.
  void require_peer() const;

 private:
  // What a rank publishes when it has tried to pull.
  struct Answer {
    Run lacking;  // empty if it has succeeded
  };

  int place_of(int rank) const { return call_.nodes->place_of(rank); }
  int round_of(const Source& source) const { return round_ - (source.is_previous ? 1 : 0); }
  bool reserve(std::size_t bytes);
  bool reserve_for(std::span<const Step> rest_of_round);
  void publish(Ranks readers);
  Turn::Publication find(int peer, const Source& source);
  std::byte* locate(int peer, Turn::Publication publication, std::size_t offset_bytes) const;
  bool is_recalled(int peer) const { return turn_.channel().recall_of(place_of(peer)).is_raised(); }
  void note_loan();
  datav::View view(const Region& region) const;

  void work(const Step& step) const;
  bool read(const Step& step);
  bool reduce_from(const Step& step);
  bool lend(const Step& step);
  bool pull(Step step, Steps& steps);
  bool take_back(Step step, Steps& steps);

  Turn& turn_;
  const Buffers& buffers_;
  const Call& call_;
  const datav::Reduction* reduction_;
  int round_ = 0;
  int reserved_round_ = -1;
  int published_round_ = -1;
  std::byte* publication_ = nullptr;
  std::size_t arrived_ = 0;  // of the current step's peers
  int awaited_place_ = -1;
  int awaited_round_ = 0;
  LendableRun lendable_;
  bool is_lent_ = false;            // the publication of the reserved round
  bool has_lent_operands_ = false;  // in any step so far
  node::Recall* recall_ = nullptr;  // while others may be reading the program's buffers
};

}  // namespace copse::coll
