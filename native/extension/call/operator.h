// What we do to one of the engine's operators. Whatever a descriptor leaves out stays stock.
//
// dispatch/adapter.cc has the order in which its parts are tried. Both `run` and the stock operator
// are shielded, unless the descriptor says that they need not be: they get kWrite in place of kAdd,
// and copies of the inputs that overlap an output. Operators with no descriptor are shielded too.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "call/call.h"
#include "call/gradient.h"
#include "call/inference.h"
#include "call/refusal.h"

namespace extension {

// Returns false, having written nothing, to leave the call to the stock operator.
using Run = std::function<bool(Call&)>;

// Must call `run` once.
using Around = std::function<void(const Call&, const std::function<void()>& run)>;

// Which of oneDNN's layouts `run` takes as they are. It gets row-major copies of the rest.
enum class Layouts {
  kRowMajor,
  // Any, if all arrays have the same shape and can be given the same layout.
  kElementwise,
  // Those that Call::channel_block describes. A call that `run` declines is tried row-major.
  kByChannel,
};

// How each array of a call lies, as Call::channel_block would say. 0 is any other layout.
struct Blocks {
  std::vector<Index> in, out;
};

// A run on float32 images in layouts of its own choice. No output is added to or overlaps.
struct BlockedRun {
  // Changes the present layouts into those that it wants, or declines the call. It must not
  // read any `data`.
  bool (*choose)(const Call&, Blocks&);
  // May still decline, after it has written.
  bool (*run)(Call&, const Blocks&);
};

// About this many products take as long as moving one element.
constexpr double kProductsPerElement = 16;

struct Operator {
  explicit Operator(std::string engine_name) : name(std::move(engine_name)) {}

  // Ours. Like the stock operator, it is not called if no wanted output has an element.
  Operator& replace(Run ours) { return set(run, ours); }
  // The same, for a function that does its work through the stock operator.
  Operator& wrap(Run ours) { return set(run, ours).set(is_wrapper, true); }
  // These come before `run`, on Linux, for an operator that the engine gives oneDNN's layouts.
  Operator& tries_first(std::vector<BlockedRun> ours) { return set(blocked_runs, ours); }
  // Chooses the calls for `run`, before any array is reordered: `data` may be in any layout.
  Operator& when(std::function<bool(const Call&)> test) { return set(suits, test); }
  // Surrounds whatever computes the call. Arrays of several axes may be in any layout.
  Operator& around(Around ours) { return set(surround, ours); }
  // The stock operator writes to this input and the next, and so gets copies of them.
  Operator& spares_pair(int first) { return set(first_spared, first); }
  // Refuses bad values, on row-major inputs. Shapes and keywords are better checked in `shapes`.
  Operator& check(std::function<void(const Call&)> test) { return set(check_values, test); }

  // Each of these stands in for the stock function, which it can call.
  Operator& shapes(std::function<bool(ShapeInference&)> infer) { return set(infer_shapes, infer); }
  Operator& types(std::function<bool(TypeInference&)> infer) { return set(infer_types, infer); }
  Operator& gradient(std::function<GradientGraph::Values(GradientGraph&)> build) {
    return set(build_gradient, build);
  }

  Operator& layouts(Layouts accepted) { return set(accepted_layouts, accepted); }
  // Each result depends only on the inputs' values at its place, and `run` needs no engine.
  Operator& pointwise() { return set(is_pointwise, true); }
  // The stock operator gets the other layouts, in place of `run` getting row-major copies.
  Operator& never_reorders() { return set(takes_copies, false); }
  // The stock operator is slow, or fails, if its first input is blocked otherwise than this one,
  // though it would reorder a row-major one to match.
  Operator& gradient_follows(int input) { return set(leads_gradient, input); }
  // An output may be exactly an input. The stock operator is trusted where it declares the same.
  Operator& in_place() { return set(works_in_place, true); }
  // `run` honours kAdd itself, or without one the stock operator does.
  Operator& adds() { return set(honours_add, true); }
  // `run` honours kAdd and any overlap itself.
  Operator& unshielded() { return set(needs_shield, false); }
  // `run` never declines, so the operator needs none of the engine's temporary space. That spares
  // it a dependency, through which its errors would reach unrelated operators.
  Operator& self_contained() { return set(needs_temporary_space, false); }
  // Runs such calls as in training, and on oneDNN even if an array is a view, for an operator that
  // keeps what its backward pass needs only then. The test must not read any `data`.
  Operator& trains_when(std::function<bool(const Call&)> test) { return set(needs_training, test); }
  // Estimates a run's work in elements, from shapes and types alone, where it is more than passing
  // over the arrays. A small stock run keeps to one thread, and a long run is always queued.
  Operator& costs(std::function<double(const Call&)> estimate) { return set(work, estimate); }
  // Asks for the parallel generators, after whatever the stock operator asks for.
  Operator& draws_when(std::function<bool(const Keywords&)> test) {
    return set(needs_generators, test);
  }
  // Adds a backward operator that the engine lacks, for `gradient` to apply.
  Operator& new_backward(int inputs, int outputs) {
    return set(new_inputs, inputs).set(new_outputs, outputs);
  }

  std::string name;
  Run run;
  Around surround;
  int first_spared = -1, leads_gradient = -1;
  std::vector<BlockedRun> blocked_runs;
  bool is_wrapper = false;
  std::function<bool(const Call&)> suits, needs_training;
  std::function<double(const Call&)> work;
  std::function<bool(const Keywords&)> needs_generators;
  std::function<void(const Call&)> check_values;
  std::function<bool(ShapeInference&)> infer_shapes;
  std::function<bool(TypeInference&)> infer_types;
  std::function<GradientGraph::Values(GradientGraph&)> build_gradient;
  Layouts accepted_layouts = Layouts::kRowMajor;
  bool is_pointwise = false;
  bool takes_copies = true;
  bool works_in_place = false;
  bool honours_add = false;
  bool needs_shield = true;
  bool needs_temporary_space = true;
  int new_inputs = 0, new_outputs = 0;

 private:
  template <class Field>
  Operator& set(Field& field, Field value) {
    field = std::move(value);
    return *this;
  }
};

// Picks by the type of the first output, and declines other types.
Run by_type(bool (*float32)(Call&), bool (*float64)(Call&));

// For a backward operator that multiplies a gradient by what its second input selects. The stock
// second derivative of such an operator is zero, though the gradient may depend on the variables.
std::function<GradientGraph::Values(GradientGraph&)> linear_in_gradient(const char* name);

// The work of putting the largest input in order.
double cost_of_sorting(const Call& call);

// Whether every input and wanted output has the first output's type.
bool has_one_type(const Call& call);

using Operators = std::vector<Operator>;

// A file's descriptors, as in `const Family family([]() -> Operators { return {...}; });`.
struct Family {
  explicit Family(Operators (*describe)());
};
Operators all_descriptors();

}  // namespace extension
