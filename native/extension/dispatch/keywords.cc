// Where Keywords finds its text. Walking the engine's map works whichever compiler made it.
#include <algorithm>

#include "platform.h"

namespace extension {

template <class Visit>
auto Keywords::with_pairs(const Visit& visit) const {
  return list_ ? visit(*list_) : visit(static_cast<const abi::Attributes*>(attributes_)->dict);
}

std::string_view Keywords::find(std::string_view name) const {
  return with_pairs([&](const auto& pairs) {
    for (const auto& [key, value] : pairs) {
      if (std::string_view(key) == name) return std::string_view(value);
    }
    return std::string_view();
  });
}

bool Keywords::are_of_mirror() const {
  constexpr std::string_view kSuffix = "_mirror";
  if (list_) return false;
  const std::string_view name = static_cast<const abi::Attributes*>(attributes_)->name;
  return name.size() > kSuffix.size() && name.substr(name.size() - kSuffix.size()) == kSuffix;
}

KeywordList Keywords::with(const KeywordList& changes) const {
  return with_pairs([&](const auto& pairs) {
    KeywordList all = changes;
    for (const auto& given : pairs) {
      const std::string_view name = given.first, value = given.second;
      const auto changes_it = [&](const auto& change) { return change.first == name; };
      if (std::none_of(changes.begin(), changes.end(), changes_it)) all.emplace_back(name, value);
    }
    return all;
  });
}

}  // namespace extension
