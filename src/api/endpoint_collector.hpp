#pragma once

#include <string>

#include "api/user_buffer.hpp"
#include "observe/report_collector.hpp"
#include "runtime/runtime.hpp"

namespace copse::api {

// Gathers the profile of a job that has no MPI, over its own endpoint.
class EndpointCollector final : public observe::ReportCollector {
 public:
  explicit EndpointCollector(runtime::Runtime& runtime)
      : ReportCollector(runtime.rank(), runtime.ranks()), runtime_(runtime) {}

 private:
  using Direction = void (p2p::Endpoint::*)(p2p::Transfer&);

  void move(Direction direction, int rank, const Input& data) const {
    p2p::Endpoint& endpoint = runtime_.router()->endpoint();
    BufferTransfer buffer_transfer(rank, p2p::Tag::internal(digest("reports")), data);
    (endpoint.*direction)(buffer_transfer.transfer);
    runtime_.wait_for({&buffer_transfer.transfer, 1});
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

  runtime::Runtime& runtime_;
};

}  // namespace copse::api
