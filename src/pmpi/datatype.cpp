// Turns each of MPI's type constructors into a layout.
#include "pmpi/datatype.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/immovable.hpp"
#include "base/pool.hpp"
#include "copse/arithmetic.hpp"
#include "pmpi/abi.hpp"
#include "pmpi/arguments.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/predefined.hpp"

namespace copse::pmpi {
namespace {

using datav::Element;
using Number = std::ptrdiff_t;

struct Envelope {
  explicit Envelope(MPI_Datatype type) {
    if (PMPI_Type_get_envelope_c != nullptr) {
      check(PMPI_Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &combiner));
      return;
    }
    int narrow_integers = 0;
    int narrow_addresses = 0;
    int narrow_types = 0;
    check(PMPI_Type_get_envelope(type, &narrow_integers, &narrow_addresses, &narrow_types,
                                 &combiner));
    integers = narrow_integers;
    addresses = narrow_addresses;
    types = narrow_types;
  }

  bool is_by_precision() const {
    return combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX ||
           combiner == MPI_COMBINER_F90_INTEGER;
  }
  bool is_predefined() const { return combiner == MPI_COMBINER_NAMED || is_by_precision(); }

  // An unnamed pair is predefined too, though it has contents.
  bool can_be_freed() const { return !is_predefined() && combiner != Abi::value_index_combiner; }

  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count counts = 0;
  MPI_Count types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

// The arguments that a derived type was made from.
class Contents : Immovable {
 public:
  Contents(MPI_Datatype type, const Envelope& envelope, const PredefinedTypes& known)
      : known_(known),
        integers_(envelope.integers),
        addresses_(envelope.addresses),
        counts_(envelope.counts),
        types_(envelope.types),
        integers_first_(integers_before_counts(envelope.combiner)) {
    check(PMPI_Type_get_contents_c != nullptr
              ? PMPI_Type_get_contents_c(type, envelope.integers, envelope.addresses,
                                         envelope.counts, envelope.types, integers_.data(),
                                         addresses_.data(), counts_.data(), types_.data())
              : PMPI_Type_get_contents(type, static_cast<int>(envelope.integers),
                                       static_cast<int>(envelope.addresses),
                                       static_cast<int>(envelope.types), integers_.data(),
                                       addresses_.data(), types_.data()));
  }

  ~Contents() {
    for (MPI_Datatype& type : types_) {
      try {
        if (known_.find(type) == nullptr && Envelope(type).can_be_freed()) PMPI_Type_free(&type);
      } catch (...) {  // NOLINT(bugprone-empty-catch): a handle that the MPI denies is not ours
      }
    }
  }

  // The numbers come in the order of the constructor's parameters.
  Number take() { return take(1)[0]; }
  Numbers take(Number count) {
    if (integers_.taken >= integers_first_ && counts_.has_more()) return counts_.take(count);
    return integers_.has_more() ? integers_.take(count) : addresses_.take(count);
  }

  std::span<const MPI_Datatype> types() const { return types_; }

 private:
  template <class T>
  struct Array {
    explicit Array(MPI_Count size) : values(size) {}

    T* data() { return values.data(); }
    bool has_more() const { return taken < values.size(); }
    Numbers take(Number count) { return Numbers(data() + std::exchange(taken, taken + count)); }

    PooledVector<T> values;
    std::size_t taken = 0;
  };

  // A large-count constructor gives all its numbers as counts, but for the arrays, whose counts
  // belong in the middle of their integers.
  static std::size_t integers_before_counts(int combiner) {
    if (combiner == MPI_COMBINER_SUBARRAY) return 1;
    return combiner == MPI_COMBINER_DARRAY ? 3 : 0;
  }

  const PredefinedTypes& known_;
  Array<int> integers_;
  Array<MPI_Aint> addresses_;
  Array<MPI_Count> counts_;
  PooledVector<MPI_Datatype> types_;
  std::size_t integers_first_;
};

Layout repeat(Number count, const Element& element) {
  return Layout::strided({static_cast<std::size_t>(count), element.extent_bytes}, element.layout);
}

// Only a pair has a gap, and there it comes before the index, which closes the pair.
Layout predefined(MPI_Datatype type, std::size_t index_bytes = sizeof(int)) {
  MPI_Count bytes = 0;
  MPI_Count first = 0;
  MPI_Count span = 0;
  check(PMPI_Type_size_x(type, &bytes));
  check(PMPI_Type_get_true_extent_x(type, &first, &span));
  if (bytes == span || bytes == 0) return Layout::contiguous(bytes);
  const std::array<Chunk, 2> fields{
      {{0, bytes - index_bytes}, {static_cast<Number>(span - index_bytes), index_bytes}}};
  return Layout::indexed(fields);
}

Layout vector(Contents& contents, const Element& old, Number unit_bytes) {
  const Number count = contents.take();
  const Layout block = repeat(contents.take(), old);
  return repeat(count, {block, contents.take() * unit_bytes});
}

enum class Lengths : std::uint8_t { each, shared };

Layout indexed(Contents& contents, const Element& old, Number unit_bytes, Lengths kind) {
  const Number count = contents.take();
  const Numbers lengths = contents.take(kind == Lengths::each ? count : 1);
  const Numbers displacements = contents.take(count);
  const std::size_t old_bytes = old.layout.bytes();
  ChunkList blocks;
  blocks.reserve(count);
  for (Number i = 0; i < count; ++i) {
    blocks.append(
        {displacements[i] * unit_bytes, lengths[kind == Lengths::each ? i : 0] * old_bytes});
  }
  return Layout::indexed(std::move(blocks), old.layout, old.extent_bytes);
}

Layout structure(Contents& contents, auto element_of) {
  const Number count = contents.take();
  const Numbers lengths = contents.take(count);
  const Numbers displacements = contents.take(count);
  PooledMap<MPI_Datatype, Element> known;
  Layout::Builder fields;
  for (Number i = 0; i < count; ++i) {
    const auto [entry, is_new] = known.try_emplace(contents.types()[i]);
    if (is_new) entry->second = element_of(entry->first);
    fields.append(repeat(lengths[i], entry->second).shifted(displacements[i]));
  }
  return std::move(fields).finish();
}

// Builds an array from its fastest dimension outwards. `select` picks along one dimension.
Layout nest(Element slab, Number dimensions, Numbers sizes, Number order, auto select) {
  for (Number step = 0; step < dimensions; ++step) {
    const Number dimension = order == MPI_ORDER_C ? dimensions - 1 - step : step;
    slab = {select(dimension, slab), slab.extent_bytes * sizes[dimension]};
  }
  return slab.layout;
}

Layout subarray(Contents& contents, const Element& old) {
  const Number dimensions = contents.take();
  const Numbers sizes = contents.take(dimensions);
  const Numbers lengths = contents.take(dimensions);
  const Numbers starts = contents.take(dimensions);
  return nest(old, dimensions, sizes, contents.take(), [&](Number dimension, const Element& slab) {
    return repeat(lengths[dimension], slab).shifted(starts[dimension] * slab.extent_bytes);
  });
}

// What one of `ranks` gets when `size` slabs are dealt out in blocks of `length`.
Layout dealt(const Element& slab, Number size, Number length, Number ranks, Number rank) {
  const Number cycles = size / (length * ranks);
  const Number rest = std::clamp(size % (length * ranks) - rank * length, Number{0}, length);
  const Number cycle_bytes = length * ranks * slab.extent_bytes;
  const std::array parts{repeat(cycles, {repeat(length, slab), cycle_bytes}),
                         repeat(rest, slab).shifted(cycles * cycle_bytes)};
  return Layout::concatenated(parts).shifted(rank * length * slab.extent_bytes);
}

Layout darray(Contents& contents, const Element& old) {
  contents.take();  // the number of ranks, which the grid gives too
  const Number rank = contents.take();
  const Number dimensions = contents.take();
  const Numbers sizes = contents.take(dimensions);
  const Numbers distributions = contents.take(dimensions);
  const Numbers lengths = contents.take(dimensions);
  const Numbers grid = contents.take(dimensions);
  return nest(old, dimensions, sizes, contents.take(), [&](Number dimension, const Element& slab) {
    const Number size = sizes[dimension];
    if (distributions[dimension] == MPI_DISTRIBUTE_NONE || size == 0) return repeat(size, slab);
    Number length = lengths[dimension];
    if (length == MPI_DISTRIBUTE_DFLT_DARG) {
      length =
          distributions[dimension] == MPI_DISTRIBUTE_BLOCK ? divide_up(size, grid[dimension]) : 1;
    }
    Number coordinate = rank;  // the grid is in C's order, whatever the array's
    for (Number later = dimension + 1; later < dimensions; ++later) coordinate /= grid[later];
    return dealt(slab, size, length, grid[dimension], coordinate % grid[dimension]);
  });
}

// Walks down the definition of one type.
class Reader {
 public:
  explicit Reader(const PredefinedTypes& known) : known_(known) {}

  Layout layout_of(MPI_Datatype type, const Envelope& envelope, int depth = 0);
  std::size_t arguments() const { return arguments_; }

 private:
  // Keeps the reading of a type, and each later walk over it, within a small stack.
  static constexpr int deepest = 1000;

  Element element_of(MPI_Datatype type, int depth);

  const PredefinedTypes& known_;
  std::size_t arguments_ = 0;
};

Layout Reader::layout_of(MPI_Datatype type, const Envelope& envelope, int depth) {
  if (envelope.is_predefined()) return predefined(type);
  if (depth == deepest) fail(Fault::argument, "a datatype may be nested at most {} deep", deepest);
  arguments_ += envelope.integers + envelope.addresses + envelope.counts + envelope.types;
  Contents contents(type, envelope, known_);
  const auto part_of = [&](MPI_Datatype part) { return element_of(part, depth + 1); };
  if (envelope.combiner == MPI_COMBINER_STRUCT) return structure(contents, part_of);
  if (envelope.combiner == Abi::value_index_combiner)
    return predefined(type, predefined(contents.types().back()).bytes());
  const Element old = part_of(contents.types().front());
  switch (envelope.combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED: return old.layout;
    case MPI_COMBINER_CONTIGUOUS: return repeat(contents.take(), old);
    case MPI_COMBINER_VECTOR: return vector(contents, old, old.extent_bytes);
    case MPI_COMBINER_HVECTOR: return vector(contents, old, 1);
    case MPI_COMBINER_INDEXED: return indexed(contents, old, old.extent_bytes, Lengths::each);
    case MPI_COMBINER_HINDEXED: return indexed(contents, old, 1, Lengths::each);
    case MPI_COMBINER_INDEXED_BLOCK:
      return indexed(contents, old, old.extent_bytes, Lengths::shared);
    case MPI_COMBINER_HINDEXED_BLOCK: return indexed(contents, old, 1, Lengths::shared);
    case MPI_COMBINER_SUBARRAY: return subarray(contents, old);
    case MPI_COMBINER_DARRAY: return darray(contents, old);
    default: fail(Fault::argument, "a datatype has the unknown combiner {}", envelope.combiner);
  }
}

Element Reader::element_of(MPI_Datatype type, int depth) {
  if (const Datatype* const known = known_.find(type)) return known->element;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  check(PMPI_Type_get_extent_x(type, &lower_bound, &extent));
  return {layout_of(type, Envelope(type), depth), extent};
}

// Sixteen bytes could be extended or quadruple precision, so those have no twin.
MPI_Datatype named_twin(MPI_Datatype type, const Envelope& envelope) {
  const auto of_same_size = [&](std::initializer_list<MPI_Datatype> named) {
    const auto* const twin =
        std::ranges::find(named, predefined(type).bytes(),
                          [](MPI_Datatype other) { return predefined(other).bytes(); });
    return twin != named.end() ? *twin : MPI_DATATYPE_NULL;
  };
  // Intel MPI 2021.17 numbers these three combiners as a draft of the standard ABI did.
  if (envelope.integers == 1)
    return of_same_size({MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T});
  MPI_Datatype some_real = MPI_DATATYPE_NULL;
  check(PMPI_Type_create_f90_real(1, MPI_UNDEFINED, &some_real));
  return envelope.combiner == Envelope(some_real).combiner
             ? of_same_size({MPI_FLOAT, MPI_DOUBLE})
             : of_same_size({MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX});
}

}  // namespace

Datatype Datatype::flatten(MPI_Datatype type, const PredefinedTypes& known) {
  const Envelope envelope(type);
  if (envelope.is_by_precision()) {
    if (const Datatype* const twin = known.find(named_twin(type, envelope))) return *twin;
  }
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  MPI_Count first = 0;
  MPI_Count span = 0;
  check(PMPI_Type_get_extent_x(type, &lower_bound, &extent));
  check(PMPI_Type_get_true_extent_x(type, &first, &span));
  // A bound that is this far from the data is not padding: the data is at an absolute address.
  const auto padded = [](MPI_Count data, MPI_Count bound) {
    return std::cmp_less(std::abs(bound - data), 256 * mib) ? bound : data;
  };
  Reader reader(known);
  return {.element = {reader.layout_of(type, envelope), extent},
          .first_data_byte = first,
          .begin_bytes = std::min(first, padded(first, lower_bound)),
          .end_bytes = std::max(first + span, padded(first + span, lower_bound + extent)),
          .arguments = reader.arguments()};
}

}  // namespace copse::pmpi
