#pragma once

#include <complex>
#include <optional>
#include <span>
#include <vector>

#include "datav/reduction.hpp"

namespace copse::datav {

// How far two right results of a floating-point reduction can be apart, if they were folded in
// different orders.
class Tolerance {
 public:
  // Nothing where right results have the same bytes. An unknown operator is judged like a sum.
  static std::optional<Tolerance> of(Scalar scalar, std::optional<Operator> op, int operands);

  // Of each packed element.
  std::vector<double> magnitudes(std::span<const std::byte> elements) const;

  // The offset of the first element that is further apart. `totals` has each one's sum of the
  // operands' magnitudes, which bounds the error of a sum even if its terms cancel.
  std::optional<std::size_t> find_difference(std::span<const std::byte> a,
                                             std::span<const std::byte> b,
                                             std::span<const double> totals) const;

 private:
  using Number = std::complex<long double>;

  struct Format {
    Number (*read)(const std::byte*);
    std::size_t bytes;
    long double epsilon;
    long double least;  // of the normal numbers
  };

  template <class Real, class Second = void>
  static Format format();
  static std::optional<Format> format_of(Scalar scalar);

  Tolerance(const Format& format, Operator op, int operands)
      : format_(format), op_(op), operands_(operands) {}

  bool allows(Number a, Number b, double total) const;

  Format format_;
  Operator op_;
  int operands_;
};

}  // namespace copse::datav
