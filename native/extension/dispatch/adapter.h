// The one way from the engine to a descriptor, on every platform.
#pragma once

#include "dispatch/treated.h"

namespace extension {

// One call on dense arrays, as the engine gave it.
class Arguments : public Services {
 public:
  // These matter only where oneDNN keeps arrays in blocked layouts. The last two return whether
  // they completed the call.
  virtual bool has_blocked_input() const { return false; }
  virtual void make_row_major() {}
  virtual bool run_in_chosen_layouts(const BlockedRun&) { return false; }
  virtual bool run_in_shared_layout(bool (*)(Arguments&)) { return false; }

  // Whether the stock operator says that this output may be this input.
  virtual bool may_share(int input, int output) const = 0;
  // Whether the engine asks for a write in place.
  virtual bool is_in_place(size_t output) const = 0;
  // Whether the stock operator has a function for the engine's own arguments, and one for any.
  virtual bool stock_takes_given() const = 0;
  virtual bool stock_takes_others() const = 0;
  virtual void run_stock_as_given() const = 0;

  const Treated& treated;
  Call call;

 protected:
  Arguments(const Treated& called, Keywords keywords, bool is_training, bool needs_gradient)
      : treated(called), call{{}, {}, keywords, this, is_training, needs_gradient, nullptr} {}
  Arguments(const Arguments&) = delete;
  ~Arguments() = default;
};

bool has_nothing_to_compute(const Arguments& given);
// Whether the stock operator can take the outputs that are exactly inputs.
bool stock_works_in_place(const Arguments& given);
// Whether an input starts where the output does.
bool starts_an_input(const Call& call, const Output& output);

void dispatch(Arguments& arguments);

}  // namespace extension
