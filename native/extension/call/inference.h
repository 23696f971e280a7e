// The inference of an operator's shapes and types. It serves every device, and runs at each
// imperative call, so its errors are raised at the call. In a graph it may run several times, while
// some shapes are still unknown. Under legacy semantics a length of 0 arrives as unknown.
#pragma once

#include <vector>

#include "call/keywords.h"
#include "call/tensor.h"

namespace extension {

class ShapeInference {
 public:
  explicit ShapeInference(Keywords given) : keywords(given) {}

  virtual int inputs() const = 0;
  virtual int outputs() const = 0;
  // A Shape is valid until the next change, or the next run of the stock inference.
  virtual Shape in(int which) const = 0;
  virtual Shape out(int which) const = 0;
  // These refuse what contradicts a known length.
  virtual void set_in(int which, const std::vector<Index>& lengths) = 0;
  virtual void set_out(int which, const std::vector<Index>& lengths) = 0;
  // Returns whether every shape is now known.
  virtual bool run_stock(const KeywordList& changes = {}) = 0;

  const Keywords keywords;

 protected:
  ~ShapeInference() = default;
};

class TypeInference {
 public:
  explicit TypeInference(Keywords given) : keywords(given) {}

  virtual int inputs() const = 0;
  virtual int outputs() const = 0;
  virtual Type in(int which) const = 0;
  virtual Type out(int which) const = 0;
  virtual void set_in(int which, Type) = 0;
  virtual void set_out(int which, Type) = 0;
  virtual bool run_stock() = 0;

  const Keywords keywords;

 protected:
  ~TypeInference() = default;
};

}  // namespace extension
