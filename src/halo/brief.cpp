#include "halo/brief.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "gpu/batch.hpp"

namespace copse::halo {
namespace {

// Calls `visit` with the name and the hash of all that ranks must have alike. The names are the
// same whatever the arguments.
void for_each_term(const Distribution& distribution, std::span<const Output> arrays,
                   const HaloOptions& options, auto visit) {
  visit("the number of dimensions", distribution.axes.size());
  for (std::size_t i = 0; i < max_dimensions; ++i) {
    const Axis axis = i < distribution.axes.size() ? distribution.axes[i] : Axis();
    const Widths updated = i < options.widths.size() ? options.widths[i] : axis.widths;
    const auto of_axis = [&](std::string_view what, std::uint64_t hash) {
      visit(fmt::format("the {} of dimension {}", what, i), hash);
    };
    of_axis("cells", axis.cells);
    of_axis("ranks", axis.ranks);
    of_axis("blocks",
            std::accumulate(axis.blocks.begin(), axis.blocks.end(), std::uint64_t{0}, mix));
    of_axis("widths", mix(mix(0, axis.widths.lower), axis.widths.upper));
    of_axis("updated widths", mix(mix(0, updated.lower), updated.upper));
    of_axis("periodicity", axis.periodic ? 1 : 0);
  }
  visit("the order of the indices", static_cast<std::uint64_t>(distribution.order));
  visit("the corners", options.corners ? 1 : 0);
  visit("the route", digest(options.route ? name(*options.route) : ""));
  visit("the number of arrays", arrays.size());
  std::uint64_t types = 0;
  for (const Output& array : arrays) {
    const std::optional<Scalar> scalar = array.scalar();
    types = mix(mix(types, array.element_bytes()), scalar ? static_cast<int>(*scalar) + 1 : 0);
  }
  visit("the arrays' types", types);
}

void require_agreement(const p2p::Bootstrap& all, const Distribution& distribution,
                       std::span<const Output> arrays, const HaloOptions& options) {
  const auto dissenter = [&](std::uint64_t hash) {
    const std::vector<std::uint64_t> hashes = all.allgather(hash);
    return std::ranges::find_if(hashes, std::bind_front(std::not_equal_to(), hashes[0])) -
           hashes.begin();
  };
  std::uint64_t whole = 0;
  for_each_term(distribution, arrays, options,
                [&](std::string_view, std::uint64_t term) { whole = mix(whole, term); });
  if (dissenter(whole) == all.ranks) return;
  for_each_term(distribution, arrays, options, [&](std::string_view term, std::uint64_t hash) {
    if (const auto rank = dissenter(hash); rank < all.ranks)
      fail(Fault::mismatch, "ranks 0 and {} disagree about a halo: {}", rank, term);
  });
}

void require_fit(const std::vector<Axis>& axes, int ranks) {
  double product = 1;
  std::vector<std::string> factors;
  for (const Axis& axis : axes) {
    product *= axis.ranks;
    factors.push_back(fmt::format("{} along dimension {}", axis.ranks, factors.size()));
  }
  if (axes.empty() || product == ranks) return;
  fail(Fault::argument, "the communicator has {} ranks, but the grid has {:.0f}: {}", ranks,
       product, fmt::join(factors, ", "));
}

void require_narrower(const std::vector<Widths>& updated, const std::vector<Axis>& axes) {
  if (!updated.empty() && updated.size() != axes.size())
    fail(Fault::argument, "there are {} widths to update for {} dimensions", updated.size(),
         axes.size());
  for (std::size_t i = 0; i < updated.size(); ++i) {
    const Widths& declared = axes[i].widths;
    if (updated[i].lower <= declared.lower && updated[i].upper <= declared.upper) continue;
    fail(Fault::argument,
         "dimension {} has halos of {} and {} cells, so {} and {} cannot be updated", i,
         declared.lower, declared.upper, updated[i].lower, updated[i].upper);
  }
}

void add_array(Brief& brief, const Output& array) {
  const std::size_t number = brief.starts.size();
  if (!array.layout().is_contiguous()) fail(Fault::argument, "array {} has gaps", number);
  if (array.bytes() % array.element_bytes() != 0 ||
      array.bytes() / array.element_bytes() != brief.elements) {
    fail(Fault::argument, "array {} has {} elements, but the block with its halos has {}", number,
         array.bytes() / array.element_bytes(), brief.elements);
  }
  std::byte* const start = datav::displace(array.base(), array.layout().offset_bytes());
  if (brief.elements > 0) {
    if (array.base() == nullptr) fail(Fault::argument, "array {} has a null pointer", number);
    gpu::Device* const device = array.is_on_gpu() ? gpu::module().locate(start) : nullptr;
    if (number > 0 && device != brief.device)
      fail(Fault::argument, "arrays 0 and {} are neither both in host memory nor on one GPU",
           number);
    brief.device = device;
  }
  for (std::size_t i = 0; i < number; ++i) {
    if (datav::overlap(start, array.bytes(), brief.starts[i],
                       brief.elements * brief.element_bytes[i]))
      fail(Fault::argument, "arrays {} and {} overlap", i, number);
  }
  const std::optional<Scalar> scalar = array.scalar();
  brief.starts.push_back(start);
  brief.element_bytes.push_back(array.element_bytes());
  brief.sums.push_back(scalar ? datav::find_builtin(Operator::sum, *scalar) : nullptr);
}

bool can_add(const Brief& brief) {
  return std::ranges::all_of(brief.sums, [&](const datav::Reduction* sum) {
    return sum != nullptr && (brief.device == nullptr || gpu::can_fold(*sum));
  });
}

}  // namespace

Brief Brief::agree(const Parley& parley, const Distribution& distribution,
                   std::span<const Output> arrays, const HaloOptions& options) {
  const p2p::Bootstrap& all = parley.all();
  require_agreement(all, distribution, arrays, options);
  require_fit(distribution.axes, all.ranks);
  Brief brief{Grid(distribution), options};
  brief.elements = brief.grid.subdomain(all.rank).size;
  all.together([&] {
    require_narrower(options.widths, brief.grid.axes());
    if (arrays.empty()) fail(Fault::argument, "a halo needs an array");
    for (const Output& array : arrays) add_array(brief, array);
  });
  if (std::ranges::min(all.allgather<char>(can_add(brief) ? 1 : 0)) == 0) brief.sums.clear();
  return brief;
}

}  // namespace copse::halo
