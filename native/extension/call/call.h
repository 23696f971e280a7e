// One run of an operator, free of MXNet's types.
#pragma once

#include <any>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "call/keywords.h"
#include "call/tensor.h"

namespace extension {

// What to do with a result: grad_req's 'null', 'write' and 'add'.
enum class Request { kSkip, kWrite, kAdd };

struct Output : Tensor {
  Request request;

  bool wanted() const { return request != Request::kSkip; }
};

struct Call;

// What the engine lends to a call.
class Services {
 public:
  // Run the stock operator on `call`, whose arrays may differ from those that the engine gave: as
  // the engine would have, or without oneDNN. Only a stateless operator takes changed keywords.
  virtual void run_stock(const Call& call, const KeywordList& changes = {}) const = 0;
  virtual void run_stock_without_onednn(const Call& call,
                                        const KeywordList& changes = {}) const = 0;

  // The seeded generators, for an operator that the engine gives them to.
  virtual std::mt19937& generator() const = 0;
  static constexpr int kParallelGenerators = 1024;
  virtual std::mt19937* parallel_generators() const = 0;
  // If not, the engine has another C++ library, and only the first parallel generator can be used.
  virtual bool draws_as_we_do() const = 0;

 protected:
  ~Services() = default;
};

struct Call {
  // An operator may write to the inputs that the engine lets it change, such as optimizer states.
  std::vector<Tensor> in;
  std::vector<Output> out;
  Keywords keywords;
  const Services* engine;
  bool is_training;
  // Whether a backward pass may follow.
  bool needs_gradient;
  // Shared by the forward and backward runs of a stateful operator, and otherwise null.
  std::any* state;
  // Above 1 only with Layouts::kByChannel. Every array with the shape of the largest input then
  // lies in memory as (batch, channels / block, other axes..., block), and the others are
  // row-major.
  Index channel_block = 1;
  // Another library shares an input's memory. It is row-major, though it may not have been when an
  // earlier operator read it.
  bool has_lent_input = false;
  // Where the first input came in a layout of oneDNN's: the elements that its memory spans, with
  // any padding, or -1 if its values lie elsewhere.
  std::optional<Index> first_input_span = std::nullopt;

  Index elements() const {
    Index total = 0;
    for (const Tensor& input : in) total += input.size;
    for (const Tensor& output : out) total += output.size;
    return total;
  }

  // Repoints each input that shares memory with an output to a copy, which the result owns.
  // With `keep_identical`, an input that is exactly an output stays.
  [[nodiscard]] std::vector<Buffer> separate_inputs(bool keep_identical = false) {
    std::vector<Buffer> copies;
    for (Tensor& input : in) {
      for (const Output& output : out) {
        if (!output.wanted() || !overlap(input, output)) continue;
        if (keep_identical && identical(input, output)) continue;
        const Tensor original = input;
        input.data = copies.emplace_back().reserve(input.bytes());
        copy_to(input, original);
      }
    }
    return copies;
  }
};

// What we keep beside a stateful operator's own state.
struct OurState {
  KeywordList keywords;
  std::any data;
};

// Thrown once every output holds NaN.
struct FailedBatch {
  std::string message;
};

// Thrown once the other members of the batch are complete.
struct FailedMember {
  Index index;
  const char* reason;
};

}  // namespace extension
