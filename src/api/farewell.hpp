#pragma once

#include <string>

#include "api/shipment.hpp"
#include "observe/closing.hpp"

namespace copse::api {

// Gathers the profile of a job that has no MPI, over its own endpoint.
class Farewell final : public observe::Closing {
 public:
  explicit Farewell(coll::Engine& engine)
      : Closing(engine.rank(), engine.ranks()), engine_(engine) {}

 private:
  using Direction = void (p2p::Endpoint::*)(p2p::Transfer&);

  void move(Direction direction, int rank, const Input& data) const {
    p2p::Endpoint& endpoint = engine_.runtime()->transport.endpoint();
    Shipment shipment(rank, p2p::Tag::internal(digest("farewell")), data);
    (endpoint.*direction)(shipment.transfer);
    engine_.wait_for({&shipment.transfer, 1});
  }

  void send(int rank, const std::string& text) const override {
    const std::size_t bytes = text.size();
    move(&p2p::Endpoint::send, rank, one(bytes));
    move(&p2p::Endpoint::send, rank, text);
  }

  std::string receive(int rank) const override {
    std::size_t bytes = 0;
    move(&p2p::Endpoint::receive, rank, one(bytes));
    std::string text(bytes, '\0');
    move(&p2p::Endpoint::receive, rank, text);
    return text;
  }

  coll::Engine& engine_;
};

}  // namespace copse::api
