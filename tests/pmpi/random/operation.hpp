// What a program starts and completes: a collective call, or one end of a message.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <cstdint>
#include <string>

#include "buffer.hpp"
#include "communicator.hpp"
#include "failure.hpp"

namespace copse::test {

struct Operation {
  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  // Writes new inputs, and noise everywhere else.
  virtual void refill() = 0;
  // The status is null if it was ignored.
  virtual void verify(const MPI_Status* status) = 0;

  std::string description;
  MPI_Request request = MPI_REQUEST_NULL;
  bool persistent = false;
  bool active = false;
  // A persistent collective of the MPI's own. MPICH fails it in MPI_Testall and, while it is
  // inactive, in any completion. Open MPI crashes once its type is freed.
  bool fragile = false;
};

// One end of a shift round a ring, by the MPI's own requests.
class Message : public Operation {
 public:
  Message(std::uint64_t seed, const Communicator& comm, int tag, bool sends, bool reusable)
      : dice_(seed), tag_(tag), sends_(sends) {
    const int shift = dice_.below(comm.size);
    peer_ = (comm.rank + (sends ? shift : comm.size - shift)) % comm.size;
    sender_ = sends ? comm.rank : peer_;
    const int bytes = dice_.among({0, 8, 100, 5000, 100'000});
    data_.resize(bytes);
    persistent = reusable;
    description =
        fmt::format("a {} of {} bytes on {}", sends ? "send" : "receive", bytes, comm.name);
    if (!persistent) Message::refill();
    const auto post = [&](auto function) {
      function(data_.data(), bytes, MPI_BYTE, peer_, tag, *comm.handle, &request);
    };
    if (sends) post(persistent ? MPI_Send_init : MPI_Isend);
    if (!sends) post(persistent ? MPI_Recv_init : MPI_Irecv);
    active = !persistent;
  }

  void refill() override {
    expected_ = noise(mix(dice_.bits(), sender_), data_.size());
    if (sends_) std::ranges::copy(expected_, data_.begin());
  }

  void verify(const MPI_Status* status) override {
    require(data_ == expected_, "wrong data");
    if (sends_ || status == nullptr) return;
    int bytes = 0;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    require(status->MPI_SOURCE == peer_ && status->MPI_TAG == tag_ &&
                std::cmp_equal(bytes, data_.size()),
            "wrong status");
  }

 private:
  Dice dice_;
  int tag_;
  bool sends_;
  int peer_ = 0;
  int sender_ = 0;
  Bytes data_;
  Bytes expected_;
};

}  // namespace copse::test
