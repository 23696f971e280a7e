#include "fusion/program.h"

#include <algorithm>
#include <cstring>

#include "fusion/rules/rules.h"
#include "tensor/strided_copy.h"

namespace extension::fusion {

void* Frame::data(Place place) {
  void*& block = memory[place.block];
  if (!block) block = fetch(place.block);
  return static_cast<char*>(block) + place.offset * sizeof(float);
}

Tensor Frame::tensor(Place place) {
  const Value& value = program.graph.values[place.value];
  return {value.view(), data(place), value.type, value.size()};
}

Store::Entry& Frame::kept(Id origin, int purpose, const std::vector<Place>& sources, Index bytes,
                          const std::function<void(Store::Entry&)>& make) {
  Store::Entry& entry = store.at(origin, purpose);
  thread_local std::vector<Stamp> now;
  now.assign(1, bytes);
  for (const Place& source : sources) {
    if (!source) continue;
    now.push_back(stamps[source.block] ? stamps[source.block] : store.new_stamp());
    const std::vector<Index>& shape = program.graph.values[source.value].shape;
    now.insert(now.end(), shape.begin(), shape.end());
  }
  if (now == entry.sources) return entry;
  const std::vector<Stamp> made_from = now;
  entry.sources.clear();
  entry.data = entry.memory.reserve(bytes);
  make(entry);
  entry.sources = made_from, entry.stamp = store.new_stamp();
  return entry;
}

Program::Program(Graph rewritten) : graph(std::move(rewritten)) {
  Builder builder(*this);
  for (const Node& node : graph.nodes) {
    if (node.is_removed) continue;
    const bool is_layer = node.is_one_of({"Convolution", "Deconvolution"});
    require(node.compile || !is_layer || !graph.has_floats(node), node.label, " is left to oneDNN");
    builder.add((node.compile ? node.compile : compile_plainly)(node, builder));
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) builder.deliver(graph.outputs[i], i);
  share_out_scratch();
}

std::string Program::describe() const {
  std::string lines;
  for (const Node& node : graph.nodes) {
    if (!node.is_removed && !is_view(node)) lines += node.label + "\n";
  }
  return lines;
}

// Each block takes the lowest gap among those that are needed beside it.
void Program::share_out_scratch() {
  std::vector<const Block*> live;
  for (Block& block : blocks_) {
    if (!block.is_scratch) continue;
    const auto is_over = [&](const Block* other) { return other->last < block.first; };
    live.erase(std::remove_if(live.begin(), live.end(), is_over), live.end());
    auto next = live.begin();
    for (; next != live.end() && block.offset + block.bytes > (*next)->offset; ++next) {
      block.offset = ((*next)->offset + (*next)->bytes + 63) / 64 * 64;
    }
    live.insert(next, &block);
    scratch_bytes_ = std::max(scratch_bytes_, block.offset + block.bytes);
  }
}

void Program::run(Store& store, std::vector<Stamp> inputs, std::function<void*(int)> fetch,
                  const std::vector<void*>& outputs) const {
  Buffer scratch;
  char* const start = scratch.reserve<char>(scratch_bytes_);
  Frame frame{*this, store, std::move(fetch), std::vector<void*>(blocks_.size()),
              std::move(inputs)};
  frame.stamps.resize(blocks_.size());
  for (size_t i = graph.inputs; i < blocks_.size(); ++i) {
    frame.memory[i] =
        blocks_[i].output < 0 ? start + blocks_[i].offset : outputs[blocks_[i].output];
  }
  for (const Step& step : steps_) step(frame);
}

Builder::Builder(Program& program)
    : program_(program), row_major_(program.graph.values.size()), channels_last_(row_major_) {
  for (Id input = 0; input < program.graph.inputs; ++input) kept_result(input);
  pending_.clear();
}

Place Builder::new_place(Id id) {
  const Value& value = (*this)[id];
  const size_t step = program_.steps_.size();
  program_.blocks_.push_back({value.size() * element_bytes(value.type), step, step});
  return {Id(program_.blocks_.size() - 1), 0, value.shape.size() > 1 ? value.shape[1] : 1, id};
}

Place Builder::used(Place place) {
  pending_.push_back(place.block);
  return place;
}

void Builder::add(Step step) {
  for (const Id block : std::exchange(pending_, {})) {
    program_.blocks_[block].last = program_.steps_.size();
  }
  if (step) program_.steps_.push_back(std::move(step));
}

Place Builder::copied(Place source, bool was_channels_last, bool is_channels_last) {
  const Value& value = (*this)[source.value];
  const Index channels = value.shape[1], pixels = value.view().extent(2, value.shape.size());
  if (source.stride == channels && (channels == 1 || pixels == 1)) return source;
  const Place target = new_place(source.value);
  const auto strides = [&](Place place, bool is_last) {
    constexpr Index kSize = sizeof(float);
    return is_last ? std::array{pixels * place.stride * kSize, kSize, place.stride * kSize}
                   : std::array{pixels * channels * kSize, pixels * kSize, kSize};
  };
  const auto from = strides(source, was_channels_last), to = strides(target, is_channels_last);
  const std::vector<kernels::CopyAxis> axes{
      {value.shape[0], to[0], from[0]}, {channels, to[1], from[1]}, {pixels, to[2], from[2]}};
  program_.blocks_[source.block].last = program_.steps_.size();
  program_.steps_.push_back([=](Frame& frame) {
    kernels::copy_strided(static_cast<char*>(frame.data(target)),
                          static_cast<char*>(frame.data(source)), sizeof(float), axes);
  });
  count_work(2 * value.size());
  return target;
}

Place Builder::row_major(Id value) {
  if (value == kNone) return {};
  if (!row_major_[value]) row_major_[value] = copied(channels_last_[value], true, false);
  return used(row_major_[value]);
}

Place Builder::channels_last(Id value, bool is_packed) {
  if (value == kNone) return {};
  Place& place = channels_last_[value];
  const Index channels = (*this)[value].shape[1];
  if (!place) {
    Place source = row_major_[value];
    source.stride = channels;
    place = copied(source, false, true);
  }
  return used(is_packed && place.stride != channels ? copied(place, true, true) : place);
}

Place Builder::by_channel(Id value, int axis) {
  if (value == kNone || axis + 1 < int((*this)[value].shape.size())) return channels_last(value);
  Place place = row_major(value);
  place.stride = (*this)[value].shape.back();
  return place;
}

Place Builder::result(Id id, int axis) {
  const Value& value = (*this)[id];
  count_work(2 * value.size());
  if (!value.has_channels_last) {
    row_major_[id] = new_place(id);
    return axis < 0 ? used(row_major_[id]) : by_channel(id, axis);
  }
  if (!channels_last_[id]) {
    Place place = value.whole == kNone ? new_place(id) : result(value.whole);
    place.offset += value.first_channel, place.value = id;
    channels_last_[id] = place;
  }
  return used(channels_last_[id]);
}

Place Builder::kept_result(Id value) {
  row_major_[value] = new_place(value);
  program_.blocks_.back().is_scratch = false;
  return row_major_[value];
}

void Builder::deliver(Id value, int output) {
  const Place source = row_major(value);
  const Index bytes = (*this)[value].size() * element_bytes((*this)[value].type);
  Id block = source.block;
  if (program_.blocks_[block].is_scratch && program_.blocks_[block].bytes == bytes) {
    add(nullptr);
  } else {
    const Place target = new_place(value);
    add([=](Frame& frame) { copy_to(frame.tensor(target), frame.tensor(source)); });
    block = target.block;
  }
  program_.blocks_[block].is_scratch = false, program_.blocks_[block].output = output;
}

Step compile_plainly(const Node& node, Builder& builder) {
  std::vector<Place> inputs, outputs;
  for (const Id value : node.in) inputs.push_back(builder.row_major(value));
  for (const Id value : node.out) outputs.push_back(builder.result(value));
  if (node.descriptor->work) {
    Call call{{}, {}, node.keywords(), nullptr, false, false, nullptr};
    const auto described = [&](Id id) {
      return Tensor{builder[id].view(), nullptr, builder[id].type, builder[id].size()};
    };
    for (const Id value : node.in) call.in.push_back(described(value));
    for (const Id value : node.out) call.out.push_back({described(value), Request::kWrite});
    builder.count_work(node.descriptor->work(call));
  } else if (!node.descriptor->run || node.descriptor->is_wrapper) {
    builder.count_work(HUGE_VAL);
  }
  return [=, run = node.prepare()](Frame& frame) {
    Tensors in, out;
    for (const Place& place : inputs) in.push_back(frame.tensor(place));
    for (const Place& place : outputs) out.push_back(frame.tensor(place));
    run(in, out);
  };
}

}  // namespace extension::fusion
