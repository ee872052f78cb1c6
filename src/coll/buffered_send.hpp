#pragma once

#include <memory>
#include <vector>

#include "base/clock.hpp"
#include "coll/background.hpp"
#include "coll/collective.hpp"
#include "coll/slot_search.hpp"
#include "coll/team.hpp"

namespace copse::coll {

// The part of a rank that may run ahead (see leniency.hpp). It works on a copy of its data. If only
// its receivers keep it waiting, it counts as done, and goes on in the background.
class BufferedSend final : public Request::Work {
 public:
  // `search` has the communicator's channel, and may be null. `make_work` is given the copy.
  BufferedSend(const Collective& call, std::shared_ptr<const Team> team,
               std::shared_ptr<SlotSearch> search, Background& background, auto make_work)
      : background_(background),
        copy_(std::make_unique<Copy>(call, std::move(team), std::move(search))) {
    copy_->work = make_work(copy_->call);
  }

  Progress advance() override;
  Doorbell& doorbell() const override { return copy_->doorbell(); }

 private:
  // A call whose sends need nothing of the program's, nor of the communicator's.
  struct Copy final : Work, Pinned {
    Copy(const Collective& given, std::shared_ptr<const Team> its_team,
         std::shared_ptr<SlotSearch> its_search);

    Progress advance() override { return work->advance(); }
    Doorbell& doorbell() const override { return work->doorbell(); }
    bool needs_program() const;

    std::shared_ptr<const Team> team;
    std::shared_ptr<SlotSearch> search;
    Scratch data;
    std::vector<std::size_t> input_starts;
    std::vector<std::size_t> output_starts;
    Neighbors neighbors;
    datav::Reduction reduction;
    Collective call;
    std::unique_ptr<Work> work;
  };

  bool has_waited_enough(std::size_t weight);

  Background& background_;
  std::unique_ptr<Copy> copy_;
  Clock::time_point waiting_since_;
};

}  // namespace copse::coll
