#include "call/keywords.h"

#include <locale.h>

#include <algorithm>
#include <cstdlib>

namespace extension {
namespace {

using kernels::Index;

constexpr std::string_view kSpace = " \t\r\n";

// Every text here is part of a C string, and numbers end before the part does.
Index to_integer(std::string_view text) { return std::strtoll(text.data(), nullptr, 10); }

double to_real(std::string_view text) {
#ifdef _WIN32
  static const _locale_t plain = _create_locale(LC_ALL, "C");
  return _strtod_l(text.data(), nullptr, plain);
#else
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return strtod_l(text.data(), nullptr, plain);
#endif
}

template <class Convert>
auto to_tuple(std::string_view text, Convert convert) {
  constexpr std::string_view kPunctuation = "()[], \t\r\n";
  std::vector<decltype(convert(text))> values;
  for (size_t at = 0; (at = text.find_first_not_of(kPunctuation, at)) != text.npos;) {
    const size_t end = std::min(text.find_first_of(kPunctuation, at), text.size());
    values.push_back(convert(text.substr(at, end - at)));
    at = end;
  }
  return values;
}

}  // namespace

std::optional<std::string_view> Keywords::text(std::string_view name) const {
  std::string_view value = find(name);
  value.remove_prefix(std::min(value.find_first_not_of(kSpace), value.size()));
  value.remove_suffix(value.size() - (value.find_last_not_of(kSpace) + 1));
  return value == "None" || value.empty() ? std::nullopt : std::optional(value);
}

std::optional<Index> Keywords::integer(std::string_view name) const {
  const auto value = text(name);
  return value ? std::optional(to_integer(*value)) : std::nullopt;
}

std::optional<double> Keywords::real(std::string_view name) const {
  const auto value = text(name);
  return value ? std::optional(to_real(*value)) : std::nullopt;
}

bool Keywords::flag(std::string_view name, bool otherwise) const {
  const auto value = text(name);
  return value ? value->find_first_of("1tT") == 0 : otherwise;
}

std::optional<std::vector<Index>> Keywords::integers(std::string_view name) const {
  const auto value = text(name);
  return value ? std::optional(to_tuple(*value, to_integer)) : std::nullopt;
}

std::optional<std::vector<double>> Keywords::reals(std::string_view name) const {
  const auto value = text(name);
  return value ? std::optional(to_tuple(*value, to_real)) : std::nullopt;
}

std::vector<std::optional<Index>> Keywords::optional_integers(std::string_view name) const {
  return to_tuple(text(name).value_or(""), [](std::string_view item) {
    return item == "None" ? std::nullopt : std::optional(to_integer(item));
  });
}

std::string tuple_text(const std::vector<Index>& values) {
  std::string text;
  for (const Index value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "(" + text + (values.size() == 1 ? ",)" : ")");
}

}  // namespace extension
