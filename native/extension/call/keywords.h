// An operator's keyword arguments, as the text that the caller gave. The engine has parsed them
// already, so they are well formed. A keyword that was left out, or is None, has no value.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/index.h"

namespace extension {

using KeywordList = std::vector<std::pair<std::string, std::string>>;

class Keywords {
 public:
  // `attributes` is the engine's record of a node.
  explicit Keywords(const void* attributes) : attributes_(attributes) {}
  explicit Keywords(const KeywordList& list) : list_(&list) {}

  std::optional<std::string_view> text(std::string_view name) const;
  std::optional<kernels::Index> integer(std::string_view name) const;
  std::optional<double> real(std::string_view name) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  // A lone number counts as a tuple of one.
  std::optional<std::vector<kernels::Index>> integers(std::string_view name) const;
  std::optional<std::vector<double>> reals(std::string_view name) const;
  // For tuples that may hold None, such as a slice's bounds. Empty if there is no value.
  std::vector<std::optional<kernels::Index>> optional_integers(std::string_view name) const;

  // Whether their node only repeats an earlier one, so that a backward pass needs less memory.
  bool are_of_mirror() const;

  // All of them, with `changes` added or in place of those of the same names.
  KeywordList with(const KeywordList& changes = {}) const;

 private:
  template <class Visit>
  auto with_pairs(const Visit& visit) const;
  std::string_view find(std::string_view name) const;

  const void* attributes_ = nullptr;
  const KeywordList* list_ = nullptr;
};

// As a keyword's value: "(1, 2)".
std::string tuple_text(const std::vector<kernels::Index>& values);

}  // namespace extension
