#pragma once

#include <array>

#include "copse/call.hpp"
#include "datav/datav.hpp"

namespace copse::coll {

// The memory behind a schedule's regions, but for Buffer::shared.
class Buffers {
 public:
  Buffers(const Call& call, const datav::View& input, const datav::View& output,
          const datav::View& scratch)
      : call_(call), views_{input, output, scratch} {}

  const Call& call() const { return call_; }
  std::size_t bytes_of(Buffer buffer) const { return of(buffer).bytes(); }

  // Of a region that is a single run.
  datav::View view(const Region& region) const {
    return of(region.buffer).excerpt(region.run.offset_bytes, region.run.bytes);
  }

  // Calls visit(view) for the parts of a region, in order.
  void for_each_view(const Region& region, auto visit) const {
    const datav::View& buffer = of(region.buffer);
    call_.for_each_run(region,
                       [&](Run run) { visit(buffer.excerpt(run.offset_bytes, run.bytes)); });
  }

  void resolve(const Region& region, datav::Datav& data) const {
    data.clear();
    for_each_view(region, [&](const datav::View& view) { data.append(view); });
  }

 private:
  const datav::View& of(Buffer buffer) const { return views_[static_cast<std::size_t>(buffer)]; }

  const Call& call_;
  std::array<datav::View, 3> views_;
};

}  // namespace copse::coll
