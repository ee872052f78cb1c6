#include "datav/reduction.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "copse/arithmetic.hpp"
#include "datav/half_floats.hpp"
#include "datav/operators.hpp"

namespace copse::datav {
namespace {

using namespace operators;

// How a T is kept in a packed buffer.
template <class T>
struct Packed {
  static constexpr std::size_t bytes = sizeof(T);

  static T load(const std::byte* from) {
    T value;
    std::memcpy(&value, from, bytes);
    return value;
  }

  static void store(std::byte* to, T value) {
    // An x87 long double fills 10 of its 16 bytes. The rest is zeroed, so that ranks agree on it.
    constexpr bool is_x87 =
        std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64;
    if constexpr (is_x87) std::memset(to, 0, bytes);
    std::memcpy(to, &value, is_x87 ? 10 : bytes);
  }
};

template <class T>
  requires std::is_class_v<T>
struct Packed<T> {
  using First = Packed<decltype(T::first)>;
  using Second = Packed<decltype(T::second)>;
  static constexpr std::size_t bytes = First::bytes + Second::bytes;

  static T load(const std::byte* from) {
    return {First::load(from), Second::load(from + First::bytes)};
  }

  static void store(std::byte* to, T value) {
    First::store(to, value.first);
    Second::store(to + First::bytes, value.second);
  }
};

// One loop, compiled once for each instruction set.
template <class Op, class T>
struct Kernels {
  using In = const std::byte*;

  [[gnu::always_inline]] static void loop(In left, In right, std::byte* out, std::size_t bytes) {
    constexpr std::size_t step = Packed<T>::bytes;
    const std::size_t count = bytes / step;
#ifndef __clang__
#pragma GCC ivdep  // `out` is either operand or neither, so no iteration feeds another
#endif
    for (std::size_t i = 0; i < count; ++i) {
      Packed<T>::store(out + i * step,
                       Op()(Packed<T>::load(left + i * step), Packed<T>::load(right + i * step)));
    }
  }

  static void baseline(In left, In right, std::byte* out, std::size_t bytes, const void*) {
    loop(left, right, out, bytes);
  }

#ifdef __x86_64__
  [[gnu::target("avx2")]] static void avx2(In left, In right, std::byte* out, std::size_t bytes,
                                           const void*) {
    loop(left, right, out, bytes);
  }

  [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] static void avx512(In left, In right,
                                                                           std::byte* out,
                                                                           std::size_t bytes,
                                                                           const void*) {
    loop(left, right, out, bytes);
  }
#endif

  static constexpr Reduction::Kernel pick([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
    // With AVX-512, GCC fuses a complex product's multiply and add whatever it is told, and
    // ranks on different processors would then get different bits.
    constexpr bool would_fuse = std::is_same_v<Op, Product> && std::is_class_v<T>;
    if constexpr (!would_fuse) {
      if (isa == Isa::avx512) return avx512;
    }
    if (isa != Isa::baseline) return avx2;
#endif
    return baseline;
  }
};

// 16-bit floats pass through floats, in strips that stay in the nearest cache.
template <class Op, class T, Isa Set>
struct HalfKernel {
  static constexpr Widening widening{Conversions<T, Set>::widen, Conversions<T, Set>::narrow,
                                     Kernels<Op, float>::pick(Set)};

  static void fold(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes,
                   const void*) {
    constexpr std::size_t strip_bytes = kib;
    // NOLINTNEXTLINE(*-member-init)
    alignas(cache_line_bytes) std::array<std::array<std::byte, Widening::factor * strip_bytes>, 2>
        wide;
    for (std::size_t at = 0; at < bytes; at += strip_bytes) {
      const std::size_t count = std::min(strip_bytes, bytes - at) / sizeof(T);
      widening.widen(left + at, wide[0].data(), count);
      widening.widen(right + at, wide[1].data(), count);
      widening.fold(wide[0].data(), wide[1].data(), wide[0].data(), count * sizeof(float), nullptr);
      widening.narrow(wide[0].data(), out + at, count);
    }
  }

  static Reduction reduction() {
    return {.kernel = fold, .element_bytes = sizeof(T), .widening = &widening};
  }
};

template <class Op, class T>
Reduction make(Isa isa) {
  if constexpr (HalfFloat<T> && std::is_invocable_v<Op, float, float>) {
    if (isa == Isa::avx512) return HalfKernel<Op, T, Isa::avx512>::reduction();
    if (isa == Isa::avx2) return HalfKernel<Op, T, Isa::avx2>::reduction();
    return HalfKernel<Op, T, Isa::baseline>::reduction();
  } else if constexpr (std::is_invocable_v<Op, T, T>) {
    return {.kernel = Kernels<Op, T>::pick(isa),
            .element_bytes = Packed<T>::bytes,
            .exact = std::is_integral_v<T>};
  } else {
    return {};
  }
}

bool is_logical(Operator op) {
  return op == Operator::logical_and || op == Operator::logical_or || op == Operator::logical_xor;
}

template <class BitOperator>
const Reduction* fortran_logical(std::size_t element_bytes) {
  using Op = FortranLogical<BitOperator>;
  static const Isa isa = usable_isas().back();
  static const std::array all{make<Op, std::int8_t>(isa), make<Op, std::int16_t>(isa),
                              make<Op, std::int32_t>(isa), make<Op, std::int64_t>(isa)};
  const auto* const found = std::ranges::find(all, element_bytes, &Reduction::element_bytes);
  return found != all.end() ? found : nullptr;
}

}  // namespace

std::string_view name(Isa isa) {
  constexpr std::array<std::string_view, 3> names{"baseline", "AVX2", "AVX-512"};
  return names.at(static_cast<std::size_t>(isa));
}

std::vector<Isa> usable_isas() {
  std::vector<Isa> isas{Isa::baseline};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) isas.push_back(Isa::avx2);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    isas.push_back(Isa::avx512);
  }
#endif
  return isas;
}

Reduction builtin_reduction(Operator op, Scalar scalar, Isa isa) {
  Reduction reduction;
  if (scalar == Scalar::boolean && !is_logical(op)) return reduction;
  with_type(scalar, [&]<class T>(std::type_identity<T>) {
    with_operation(op, [&]<class Op>(Op) { reduction = make<Op, T>(isa); });
  });
  if (reduction.kernel != nullptr) reduction.builtin = {op, scalar};
  return reduction;
}

const Reduction* find_builtin(Operator op, Scalar scalar) {
  static const auto table = [] {
    const Isa isa = usable_isas().back();
    std::array<std::array<Reduction, scalar_count>, operator_count> all;
    for (std::size_t i = 0; i < operator_count; ++i) {
      for (std::size_t j = 0; j < scalar_count; ++j)
        all[i][j] = builtin_reduction(static_cast<Operator>(i), static_cast<Scalar>(j), isa);
    }
    return all;
  }();
  const auto& found = table.at(static_cast<std::size_t>(op)).at(static_cast<std::size_t>(scalar));
  return found.kernel != nullptr ? &found : nullptr;
}

const Reduction* find_fortran_logical(Operator op, std::size_t element_bytes) {
  switch (op) {
    case Operator::logical_and: return fortran_logical<std::bit_and<>>(element_bytes);
    case Operator::logical_or: return fortran_logical<std::bit_or<>>(element_bytes);
    case Operator::logical_xor: return fortran_logical<std::bit_xor<>>(element_bytes);
    default: return nullptr;
  }
}

}  // namespace copse::datav
