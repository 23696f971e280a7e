// Corrects the stock kernels of a GPU, by means that do not depend on the device. A call that they
// get wrong has a cure, or is computed on the host. One that adds, or whose arrays overlap, goes
// through scratch.
#include <deque>

#include "dispatch/device_steps.h"
#include "dispatch/engine_call.h"
#include "open_engine.h"
#include "ops/stock_faults.h"

namespace extension {
namespace devices {

using abi::Blobs;

template <class State>
struct Entry {
  using Compute = abi::Compute<State, Blobs>;

  void operator()(const State& state, const abi::Context& context, const Blobs& inputs,
                  const abi::Requests& requests, const Blobs& outputs) const {
    const StockFunctions<State> functions{stock, {}};
    const EngineCall<State, Blobs> given(treated, functions, state, context, inputs, requests,
                                         outputs);
    if (has_nothing_to_compute(given)) return;
    const auto applies = [&](StockFault fault) { return fault(given.call); };
    const auto is_wrong = [&] { return std::any_of(faults.begin(), faults.end(), applies); };
    !stock || treated.naming_errors(is_wrong)
        ? run_on_host(state, context, inputs, requests, outputs)
        : run_staged(given, state, context, inputs, requests, outputs);
  }

  void run_on_host(const State& state, const abi::Context& context, const Blobs& inputs,
                   const abi::Requests& requests, const Blobs& outputs) const {
    const mxnet::Context cpu = mxnet::Context::CPU(), there = context.run_ctx.ctx;
    abi::Context host = context;
    host.run_ctx = {cpu, nullptr, nullptr, false};
    for (mxnet::Resource& resource : host.requested) {
      if (resource.req.type != mxnet::ResourceRequest::kTempSpace) continue;
      resource = resource_manager()->Request(cpu, resource.req);
    }
    std::deque<Buffer> memory;
    const auto fetch = [&](const mxnet::TBlob& array, bool with_values) {
      const Index bytes = abi::to_tensor(array).bytes();
      mxnet::TBlob copy(memory.emplace_back().reserve(bytes), array.shape_, cpu.dev_mask(),
                        array.type_flag_, 0);
      if (with_values && bytes > 0) device.to_host(array, &copy, there, cpu, context.run_ctx);
      return copy;
    };
    const auto give_back = [&](const mxnet::TBlob& copy, mxnet::TBlob array) {
      if (abi::to_tensor(array).size == 0) return;
      device.from_host(copy, &array, cpu, there, context.run_ctx);
    };
    Blobs in, out;
    for (const mxnet::TBlob& input : inputs) in.push_back(fetch(input, true));
    for (size_t i = 0; i < outputs.size(); ++i) {
      out.push_back(fetch(outputs[i], requests[i] == abi::kAddTo));
    }
    abi::Requests plain = requests;
    std::replace(plain.begin(), plain.end(), abi::kWriteInplace, abi::kWriteTo);
    device.wait(context.run_ctx);
    on_host(state, host, in, plain, out);
    if constexpr (std::is_same_v<State, abi::Attributes>) {
      static const abi::AttributeTable<abi::MutatedInputs> mutated("FMutateInputs");
      if (treated.mutates_inputs) {
        for (const std::uint32_t i : mutated.get(treated.op)(state)) give_back(in[i], inputs[i]);
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (requests[i] != abi::kNullOp) give_back(out[i], outputs[i]);
    }
    device.wait(context.run_ctx);
  }

  void run_staged(const Arguments& given, const State& state, const abi::Context& context,
                  Blobs inputs, abi::Requests requests, const Blobs& outputs) const {
    ++treated.stock_calls;
    DeviceSteps steps(device, context);
    const bool works_in_place = !spoils && (is_update || stock_works_in_place(given));
    Blobs out = outputs;
    const abi::Requests wanted = requests;
    for (size_t i = 0; i < out.size(); ++i) {
      const Output& output = given.call.out[i];
      if (!output.wanted() || output.size == 0) continue;
      const auto is_in_the_way = [&](const Tensor& input) {
        return overlap(input, output) && !(works_in_place && identical(input, output));
      };
      if ((requests[i] == abi::kAddTo && !adds) ||
          std::any_of(given.call.in.begin(), given.call.in.end(), is_in_the_way)) {
        // Some kernels leave unwritten what is zero.
        out[i] = steps.run("zeros_like", {out[i]}, steps.scratch(out[i]));
        requests[i] = abi::kWriteTo;
      } else if (requests[i] == abi::kWriteInplace && !starts_an_input(given.call, output)) {
        requests[i] = abi::kWriteTo;
      }
    }
    if (!cure || !cure(steps, given.call.keywords, inputs, out)) {
      stock(state, context, inputs, requests, out);
    }
    for (size_t i = 0; i < out.size(); ++i) {
      if (out[i].dptr_ == outputs[i].dptr_) continue;
      wanted[i] == abi::kAddTo ? steps.run("_grad_add", {outputs[i], out[i]}, outputs[i])
                               : steps.run("_copy", {out[i]}, outputs[i]);
    }
  }

  const Treated& treated;
  const abi::Device& device;
  const Compute stock, on_host;
  const std::vector<StockFault> faults;
  const Cure cure = cure_for(treated.name);
  const bool adds = stock_adds(treated.name);
  const bool spoils = stock_spoils_in_place(treated.name);
  const bool is_update = treated.name.find("_update") != std::string::npos;
};

template <class State>
void prepare_entry(const Treated& treated, const abi::Device& device, const std::string& kind,
                   Changes& changes) {
  using Compute = abi::Compute<State, Blobs>;
  const abi::AttributeTable<Compute> table(kind + device.suffix);
  constexpr bool kIsStateless = std::is_same_v<State, abi::Attributes>;
  if (!table.has(treated.op) && !(kIsStateless && treated.ours.new_outputs > 0)) return;
  // A state that was made for the device is of no use to the CPU's stock function.
  const Compute on_cpu =
      kIsStateless ? abi::AttributeTable<Compute>(kind + "<cpu>").get(treated.op) : Compute();
  std::vector<StockFault> faults = shared_faults(treated.name, treated.ours.is_pointwise);
  // In the mode for tests, our operator then stands in for the GPU's own code.
  if (device.suffix == "<cpu>" && cpu_fault(treated.name))
    faults.push_back(cpu_fault(treated.name));
  const Entry<State> entry{treated, device, table.get(treated.op), adapted<State>(treated, on_cpu),
                           faults};
  changes.push_back(table.prepare(treated.op, Compute::of(entry)));
}

// For the functions that take sparse arrays, or that size their own results.
void prepare_adding(const Treated& treated, const abi::Device& device, Changes& changes) {
  using Compute = abi::Compute<abi::Attributes, abi::Arrays>;
  const abi::AttributeTable<Compute> table("FComputeEx" + device.suffix);
  if (!table.has(treated.op) || stock_adds(treated.name)) return;
  const auto compute = [&device, stock = table.get(treated.op)](
                           const abi::Attributes& attributes, const abi::Context& context,
                           const abi::Arrays& inputs, abi::Requests requests, abi::Arrays outputs) {
    DeviceSteps steps(device, context);
    std::vector<Blobs> sums;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (requests[i] != abi::kAddTo || !abi::is_dense(outputs[i])) continue;
      const mxnet::TBlob total = outputs[i].data();
      sums.push_back({total, steps.run("zeros_like", {total}, steps.scratch(total))});
      outputs[i] = mxnet::NDArray(sums.back()[1], context.run_ctx.ctx.dev_id);
      requests[i] = abi::kWriteTo;
    }
    stock(attributes, context, inputs, requests, outputs);
    for (const Blobs& terms : sums) steps.run("_grad_add", terms, terms[0]);
  };
  changes.push_back(table.prepare(treated.op, Compute::of(compute)));
}

}  // namespace devices

void prepare_device(const Treated& treated, const std::string& name, Changes& changes) {
  static const auto& device = *new abi::Device(name);
  if (!is_synchronous(treated)) return;
  // In the mode for tests, oneDNN's stands in for cuDNN's.
  if (name == "cpu" && treated.name == "_contrib_quantized_conv")
    return prepare_compute(treated, changes);
  devices::prepare_entry<abi::Attributes>(treated, device, "FCompute", changes);
  devices::prepare_adding(treated, device, changes);
  devices::prepare_entry<abi::State>(treated, device, "FStatefulCompute", changes);
}

}  // namespace extension

// Only tests ask.
extern "C" [[gnu::visibility("default")]] int mxnet_extension_runs_on_gpu(const char* name) {
  using namespace extension::abi;
  const auto has = [op = find_operator(name)](const char* kind) {
    return op && AttributeTable<AnyFunction>(kind).has(op);
  };
  return has("FCompute<gpu>") || has("FStatefulCompute<gpu>");
}
