// Describes an elementwise operator by the function of the catalogue that gives each output.
#pragma once

#include "ops/elementwise/operands.h"

namespace extension {

// An input by its position, a keyword's value, or a fixed number.
struct Argument {
  Argument(int position) : input(position) {}
  Argument(const char* name, double otherwise) : keyword(name), value(otherwise) {}

  int input = -1;
  const char* keyword = nullptr;
  double value = 0;
};
inline const Argument kScalar("scalar", 1), kZero(nullptr, 0);

bool is_comparison(std::string_view function);

class Formula {
 public:
  Formula(std::string_view function, std::vector<Argument> arguments);

  // Whether `write` can take these types.
  bool suits(const Call&, const Output&) const;
  // The arguments broadcast to `full`. An output that is smaller gets sums.
  void write(const Call&, const Shape& full, const Output&) const;
  // Writes `whole`, and with `summing` the smaller `sums`, in one pass. Neither may be an input.
  // Returns false, having done nothing, if their shapes or types do not allow it.
  bool write_with(const Call&, const Shape& full, const Output& whole, const Formula& summing,
                  const Output& sums) const;

 private:
  template <class Use>
  void with_expression(const Call&, const Shape& full, const Output&, const Use&) const;
  Element working_type(const Call&, const Output&) const;

  Function function_;
  std::vector<Argument> arguments_;
  bool compares_, divides_, selects_, subtracts_;
};

// Takes oneDNN's layouts, any overlap that the shield lets through, and kAdd. bfloat16 stays stock.
Operator elementwise(const std::string& name, Run run, Layouts layouts = Layouts::kElementwise);

Run forward(Formula formula);
// The first input is the result's gradient, and there is a formula for each output.
Run backward(std::vector<Formula> formulas);

inline Operator elementwise(const std::string& name, Formula formula,
                            Layouts layouts = Layouts::kElementwise) {
  return elementwise(name, forward(std::move(formula)), layouts);
}

}  // namespace extension
