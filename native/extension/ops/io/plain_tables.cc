// Quick parsers behind Python's CSVIter and LibSVMIter. Each takes lines that end in \n, and
// returns the number of rows, or -1 for anything but plain numbers, which Python then looks at.
#include <charconv>
#include <cstddef>
#include <cstdint>

namespace {

constexpr std::int64_t kNotPlain = -1;

// Nothing here steps over a line's end but `skip('\n')`, so nothing passes the last one.
class Scanner {
 public:
  Scanner(const char* text, std::size_t size) : at_(text), end_(text + size) {}

  bool has_row() {
    while (at_ != end_ && skip('\n')) {
    }
    return at_ != end_;
  }

  bool skip(char wanted) {
    if (*at_ != wanted) return false;
    ++at_;
    return true;
  }

  bool skip_blanks() {
    const char* start = at_;
    while (*at_ == ' ' || *at_ == '\t') ++at_;
    return at_ != start;
  }

  template <class Number>
  bool read(Number& value) {
    if (skip('+') && *at_ == '-') return false;
    const auto [next, error] = std::from_chars(at_, end_, value);
    at_ = next;
    return error == std::errc() && next[-1] != ')';  // as in nan(1)
  }

 private:
  const char* at_;
  const char* const end_;
};

template <class Number>
std::int64_t parse_csv(Scanner text, std::size_t code, std::size_t columns, Number* values) {
  if (code == '\n' || code > 127) return kNotPlain;
  const auto delimiter = static_cast<char>(code);
  std::int64_t rows = 0;
  for (; text.has_row(); ++rows) {
    for (std::size_t column = 0; column < columns; ++column) {
      if (column > 0 && !text.skip(delimiter)) return kNotPlain;
      while (text.skip(' ')) {
      }
      if (!text.read(*values++)) return kNotPlain;
    }
    text.skip(delimiter);
    if (!text.skip('\n')) return kNotPlain;
  }
  return rows;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// `values` has room for size / 2 + 1 numbers.
std::int64_t mxnet_parse_csv_float64(const char* text, std::size_t size, std::size_t delimiter,
                                     std::size_t columns, double* values) {
  return parse_csv({text, size}, delimiter, columns, values);
}

std::int64_t mxnet_parse_csv_int64(const char* text, std::size_t size, std::size_t delimiter,
                                   std::size_t columns, std::int64_t* values) {
  return parse_csv({text, size}, delimiter, columns, values);
}

// There is room for a label for each line, a start more, and an index and a value for each colon.
std::int64_t mxnet_parse_libsvm(const char* characters, std::size_t size, double* labels,
                                std::int64_t* starts, std::int64_t* indices, double* values) {
  Scanner text(characters, size);
  std::int64_t rows = 0, entries = 0;
  for (starts[0] = 0; text.has_row(); starts[++rows] = entries) {
    if (!text.read(labels[rows])) return kNotPlain;
    for (bool separated = text.skip_blanks(); !text.skip('\n'); separated = text.skip_blanks()) {
      std::int64_t index = 0;
      if (!separated || !text.read(index) || !text.skip(':')) return kNotPlain;
      if (!text.read(values[entries])) return kNotPlain;
      indices[entries++] = index;
    }
  }
  return rows;
}
}
#pragma GCC visibility pop
