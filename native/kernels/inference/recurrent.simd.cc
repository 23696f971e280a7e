// The steps of a recurrent layer. Each thread takes some sequences from end to end.
#include <algorithm>

#include "inference/finishing.h"
#include "inference/layers.h"
#include "runtime/buffer.h"

namespace kernels::inference {
namespace {

using namespace kernels::ISA;

void run_sequences(const Recurrence& layer, Index first, Index count) {
  const Index size = layer.cell.size, gates = layer.cell.gates() * size, offset = 0;
  const Strips strips(gates);
  const Index length = strips.vectors * kLanes;
  const Index cost = (count + 4) * size * strips.width(0) / 32;
  Buffer scratch;
  float* from_state = scratch.reserve<float>(2 * count * length + size);
  float *sums = from_state + count * length, *kept = sums + count * length;
  std::vector<const float*> states(count);
  for (Index i = 0; i < count; ++i) states[i] = layer.state + (first + i) * size;
  for (Index step = 0; step < layer.steps; ++step) {
    parallel_for(strips.count, cost, [&](Index begin, Index end) {
      // Starting with the last step's last weights finds them in the nearest cache.
      for (Index turn = begin; turn < end; ++turn) {
        const Index strip = step % 2 ? begin + end - 1 - turn : turn;
        const Index width = strips.width(strip), column = strips.first(strip);
        float* own = count == 1 ? from_state + column : sums + count * column;
        multiply_strip(
            {states.data(), count, &offset, 1, size, layer.packed + column * size, width}, own);
        for (Index i = 0; count > 1 && i < count; ++i) {
          std::copy_n(own + i * width, width, from_state + i * length + column);
        }
      }
    });
    const Index time = layer.is_reversed ? layer.steps - 1 - step : step;
    for (Index i = 0; i < count; ++i) {
      const Index row = time * layer.batch + first + i;
      RecurrentCell<kIsa, float>::forward(
          layer.cell,
          {layer.gates.at(row), from_state + i * length, layer.input_bias, layer.state_bias,
           states[i], layer.memory + (first + i) * size, kept, layer.out.at(row)});
      states[i] = layer.out.at(row);
    }
  }
  for (Index i = 0; i < count; ++i) std::copy_n(states[i], size, layer.state + (first + i) * size);
}

}  // namespace

template <Isa isa>
void Recurrent<isa>::run(const std::vector<Recurrence>& directions) {
  const Recurrence& any = directions[0];
  // Each part reads all the weights. Where they outgrow a cache, each step is shared out instead.
  constexpr Index kWeightsPerSequence = 1 << 15;
  const Index weights = any.cell.gates() * any.cell.size * any.cell.size;
  const Index most = pieces(available_threads(), directions.size());
  const bool repays = weights <= kWeightsPerSequence * std::max<Index>(4, any.batch / most);
  const Index parts = repays ? least(any.batch, most) : 1;
  const Index cost = any.steps * any.cell.size * any.cell.size;
  parallel_for(parts * directions.size(), cost, [&](Index begin, Index end) {
    for (Index item = begin; item < end; ++item) {
      const Index part = item % parts, first = part * any.batch / parts;
      run_sequences(directions[item / parts], first, (part + 1) * any.batch / parts - first);
    }
  });
}

template struct Recurrent<kIsa>;

}  // namespace kernels::inference
