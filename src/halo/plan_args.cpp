#include "halo/plan_args.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "gpu/batch.hpp"

namespace copse::halo {
namespace {

// Calls `visit` with the name and the hash of each argument that must be the same on all ranks. The
// list of names does not depend on the arguments, so all ranks make the same collective calls.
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
  const auto first_differing_rank = [&](std::uint64_t hash) {
    const std::vector<std::uint64_t> hashes = all.allgather(hash);
    return std::ranges::find_if(hashes, std::bind_front(std::not_equal_to(), hashes[0])) -
           hashes.begin();
  };
  std::uint64_t whole = 0;
  for_each_term(distribution, arrays, options,
                [&](std::string_view, std::uint64_t term) { whole = mix(whole, term); });
  if (first_differing_rank(whole) == all.ranks) return;
  for_each_term(distribution, arrays, options, [&](std::string_view term, std::uint64_t hash) {
    if (const auto rank = first_differing_rank(hash); rank < all.ranks)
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

void add_array(PlanArgs& args, const Output& array) {
  const std::size_t number = args.starts.size();
  if (!array.layout().is_contiguous()) fail(Fault::argument, "array {} has gaps", number);
  if (array.bytes() % array.element_bytes() != 0 ||
      array.bytes() / array.element_bytes() != args.elements) {
    fail(Fault::argument, "array {} has {} elements, but the block with its halos has {}", number,
         array.bytes() / array.element_bytes(), args.elements);
  }
  std::byte* const start = datav::displace(array.base(), array.layout().offset_bytes());
  if (args.elements > 0) {
    if (array.base() == nullptr) fail(Fault::argument, "array {} has a null pointer", number);
    gpu::Device* const device = array.is_on_gpu() ? gpu::module().locate(start) : nullptr;
    if (number > 0 && device != args.device)
      fail(Fault::argument, "arrays 0 and {} are neither both in host memory nor on one GPU",
           number);
    args.device = device;
  }
  for (std::size_t i = 0; i < number; ++i) {
    if (datav::overlap(start, array.bytes(), args.starts[i], args.elements * args.element_bytes[i]))
      fail(Fault::argument, "arrays {} and {} overlap", i, number);
  }
  const std::optional<Scalar> scalar = array.scalar();
  args.starts.push_back(start);
  args.element_bytes.push_back(array.element_bytes());
  args.sums.push_back(scalar ? datav::find_builtin(Operator::sum, *scalar) : nullptr);
}

bool can_add(const PlanArgs& args) {
  return std::ranges::all_of(args.sums, [&](const datav::Reduction* sum) {
    return sum != nullptr && (args.device == nullptr || gpu::can_fold(*sum));
  });
}

}  // namespace

PlanArgs PlanArgs::agree(const SetupComm& setup, const Distribution& distribution,
                         std::span<const Output> arrays, const HaloOptions& options) {
  const p2p::Bootstrap& all = setup.bootstrap();
  require_agreement(all, distribution, arrays, options);
  require_fit(distribution.axes, all.ranks);
  PlanArgs args{Grid(distribution), options};
  args.elements = args.grid.subdomain(all.rank).size;
  all.together([&] {
    require_narrower(options.widths, args.grid.axes());
    if (arrays.empty()) fail(Fault::argument, "a halo needs an array");
    for (const Output& array : arrays) add_array(args, array);
  });
  if (std::ranges::min(all.allgather<char>(can_add(args) ? 1 : 0)) == 0) args.sums.clear();
  return args;
}

}  // namespace copse::halo
