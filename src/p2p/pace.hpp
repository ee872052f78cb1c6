#pragma once

#include "p2p/packet.hpp"

namespace copse::p2p {

// Tells when one peer has stalled, on a link whose buffers go on taking frames that nobody reads:
// it has left many frames of users' packets unanswered. Any frame from it is an answer.
//
// A peer that reads its frames owes an answer after half the limit. Having just heard from this
// rank, it is free to give one, so two ranks never wait for each other.
class Pace {
 public:
  // As many frames as an inbox holds within a node.
  static constexpr int unanswered_frames_limit = 64;

  bool is_stalled() const { return sent_frames_ >= unanswered_frames_limit; }
  bool owes_answer() const { return received_frames_ >= unanswered_frames_limit / 2; }

  // Both sides judge a frame by its last packet.
  void note_sent(const Header& last) {
    received_frames_ = 0;
    if (last.is_users()) ++sent_frames_;
  }
  void note_received(const Header& last) {
    sent_frames_ = 0;
    if (last.is_users()) ++received_frames_;
  }

 private:
  // Each counts from the last frame that went in the other direction.
  int sent_frames_ = 0;
  int received_frames_ = 0;
};

}  // namespace copse::p2p
