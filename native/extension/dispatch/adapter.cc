#include "dispatch/adapter.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <utility>

#include "call/shield.h"
#include "ops/nn/precision.h"
#include "runtime/dispatch.h"

namespace extension {
namespace attempts {

template <class Range, class Test>
bool any(const Range& range, const Test& test) {
  return std::any_of(range.begin(), range.end(), test);
}

bool has_unknown_output(const Call& call) {
  return any(call.out, [](const Output& output) { return output.wanted() && !output.is_known(); });
}

bool is_ours(const Arguments& given) {
  const Operator& ours = given.treated.ours;
  return ours.run && (!ours.suits || ours.suits(given.call));
}

bool run_ours(Arguments& given) {
  const Operator& ours = given.treated.ours;
  const Shield shield{!ours.honours_add, ours.works_in_place};
  const bool is_done = ours.needs_shield ? shield.run(given.call, ours.run) : ours.run(given.call);
  if (is_done) ++given.treated.our_calls;
  return is_done;
}

Shield stock_shield(const Arguments& given) {
  return {given.treated.ours.run || !given.treated.ours.honours_add, stock_works_in_place(given)};
}

bool needs_new_arguments(const Arguments& given) {
  if (has_unknown_output(given.call) || !given.stock_takes_others()) return false;
  // The engine also asks for a write in place when an input is another part of the same array.
  for (size_t i = 0; i < given.call.out.size(); ++i) {
    if (given.is_in_place(i) && !starts_an_input(given.call, given.call.out[i])) return true;
  }
  return stock_shield(given).is_needed(given.call);
}

// The engine does not export oneDNN's own answer.
bool onednn_has_avx512() {
  static const bool is_allowed = [] {
    const char* setting = std::getenv("DNNL_MAX_CPU_ISA");
    const std::string cap = setting ? setting : "";
    return cap.empty() || cap == "ALL" || cap.rfind("AVX512_CORE", 0) == 0;
  }();
  return is_allowed && kernels::chosen_isa() == kernels::Isa::avx512;
}

// oneDNN has these layers in bfloat16 only with AVX-512, and without it casts very slowly. A closed
// engine could reorder the float32 copy of a weight after we have freed it.
bool lacks_bfloat16(const Arguments& given) {
  constexpr std::array kLayers{"Activation",    "BatchNorm",      "Convolution",
                               "Deconvolution", "FullyConnected", "LRN",
                               "LeakyReLU",     "Pooling",        "amp_cast"};
  const auto is_narrow = [](const Tensor& array) { return array.type == Type::kBfloat16; };
  const auto is_named = [&](const char* layer) {
    return given.treated.name.find(layer) != std::string::npos;
  };
  return ENGINE_IS_OPEN && given.treated.takes_layouts &&
         (any(given.call.in, is_narrow) || any(given.call.out, is_narrow)) &&
         !onednn_has_avx512() && any(kLayers, is_named);
}

// Each of the rest returns whether it completed the call.

bool check(Arguments& given) {
  if (given.treated.infers_shapes && has_unknown_output(given.call)) {
    for (const Tensor& input : given.call.in) {
      require(input.size > 0 || !input.is_known(), "an array of shape ", input,
              " needs NumPy shape semantics");
    }
  }
  if (given.treated.ours.check_values) {
    given.make_row_major();
    given.treated.ours.check_values(given.call);
  }
  return false;
}

bool nothing_to_compute(Arguments& given) { return has_nothing_to_compute(given); }

bool ours_in_chosen_layouts(Arguments& given) {
  const auto completes = [&](const BlockedRun& run) { return given.run_in_chosen_layouts(run); };
  const bool is_done = any(given.treated.ours.blocked_runs, completes);
  if (is_done) ++given.treated.our_calls;
  return is_done;
}

bool ours_in_shared_layout(Arguments& given) {
  return given.has_blocked_input() && is_ours(given) && given.run_in_shared_layout(run_ours);
}

bool ours_on_row_major(Arguments& given) {
  if (!is_ours(given) || (!given.treated.ours.takes_copies && given.has_blocked_input())) {
    return false;
  }
  given.make_row_major();
  return run_ours(given);
}

bool stock_as_given(Arguments& given) {
  if (!given.stock_takes_given() || needs_new_arguments(given)) return false;
  ++given.treated.stock_calls;
  given.run_stock_as_given();
  return true;
}

bool stock_shielded(Arguments& given) {
  const Shield shield = stock_shield(given);
  given.make_row_major();
  ++given.treated.stock_calls;
  return shield.run(given.call, [](const Call& safe) {
    safe.engine->run_stock(safe);
    return true;
  });
}

bool in_float32(Arguments& given) {
  if (!lacks_bfloat16(given)) return false;
  given.make_row_major();
  const auto run = [&](Call& wide) {
    const Call narrow = std::exchange(given.call, wide);
    const bool is_done = ours_on_row_major(given) || stock_shielded(given);
    given.call = narrow;
    return is_done;
  };
  return run_widened(given.call, run, Type::kBfloat16);
}

constexpr bool (*kInOrder[])(Arguments&) = {
    check,
    nothing_to_compute,
    in_float32,
    ours_in_chosen_layouts,
    ours_in_shared_layout,
    ours_on_row_major,
    stock_as_given,
    stock_shielded,
};

}  // namespace attempts

bool stock_works_in_place(const Arguments& given) {
  const Treated& treated = given.treated;
  if (treated.ours.works_in_place && !treated.ours.run) return true;
  // Every legacy operator has both attributes, whether or not they list anything.
  if (treated.is_legacy) return false;
  if (treated.mutates_inputs) return true;
  const Call& call = given.call;
  for (int in = 0; in < int(call.in.size()); ++in) {
    for (int out = 0; out < int(call.out.size()); ++out) {
      if (identical(call.in[in], call.out[out]) && !given.may_share(in, out)) return false;
    }
  }
  return true;
}

bool has_nothing_to_compute(const Arguments& given) {
  const auto needs_work = [](const Output& output) {
    return output.wanted() && (output.size > 0 || !output.is_known());
  };
  return !given.treated.mutates_inputs && !given.call.out.empty() &&
         !attempts::any(given.call.out, needs_work);
}

bool starts_an_input(const Call& call, const Output& output) {
  return attempts::any(call.in, [&](const Tensor& input) { return input.data == output.data; });
}

void dispatch(Arguments& arguments) {
  const auto run = [&] {
    for (const auto attempt : attempts::kInOrder) {
      if (attempt(arguments)) return;
    }
  };
  const Around& around = arguments.treated.ours.surround;
  arguments.treated.naming_errors([&] { around ? around(arguments.call, run) : run(); });
}

}  // namespace extension
