// The engine's CSVIter and LibSVMIter, which serve the C API, take any text for some number. They
// now start only once their files prove to be plain enough to be read rightly.
#include <dmlc/io.h>
#include <dmlc/logging.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <string_view>

#include "call/refusal.h"
#include "engine/linux/files.h"
#include "open_engine.h"

namespace extension {
namespace tables {

using std::string_view;
using Options = std::map<std::string, std::string>;

string_view take_until(string_view& text, string_view ends) {
  const string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::string given(const Options& options, const char* name, const char* otherwise = "") {
  return options.count(name) ? options.at(name) : otherwise;
}

// One that follows the file's name.
std::string file_option(string_view uri, string_view name, const char* otherwise = "") {
  uri = take_until(uri, "#");
  for (take_until(uri, "?"); !uri.empty();) {
    string_view option = take_until(uri, "&");
    if (take_until(option, "=") == name) return std::string(option);
  }
  return otherwise;
}

template <class Number>
Number number(string_view cell) {
  string_view text = cell.substr(std::min(cell.size(), cell.find_first_not_of(' ')));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (!text.empty() && text[0] == '+') text.remove_prefix(1);
  Number value;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  // The engine reads a leading 0 as octal, and sums the digits before the point in 64 bits.
  const string_view whole = text.substr(!text.empty() && text[0] == '-');
  const bool is_misread = std::is_integral_v<Number>
                              ? whole.size() > 1 && whole[0] == '0'
                              : whole.substr(0, whole.find_first_of(".eE")).size() > 19;
  require(error == std::errc() && end == text.end() && !is_misread, "'", cell.substr(0, 40),
          "' is no plain number that the type can hold");
  return value;
}

// The number of rows.
template <class Check>
std::size_t check_rows(const std::string& uri, const Check& check) {
  const std::string paths = uri.substr(0, uri.find_first_of("?#"));
  require(paths != "stdin", "stdin cannot be checked; save it to a file");
  const std::unique_ptr<dmlc::InputSplit> files(
      dmlc::InputSplit::Create(paths.c_str(), 0, 1, "text"));
  std::size_t rows = 0;
  for (dmlc::InputSplit::Blob chunk; files->NextChunk(&chunk);) {
    string_view text(static_cast<const char*>(chunk.dptr), chunk.size);
    if (rows == 0 && text.substr(0, 3) == "\xef\xbb\xbf") text.remove_prefix(3);
    while (!text.empty()) {
      const string_view row = take_until(text, "\r\n");
      try {
        rows += !row.empty() && check(row);
      } catch (const Refusal& problem) {
        refuse(paths, ", row ", rows + 1, ": ", problem.what());
      }
    }
  }
  return rows;
}

template <class Check>
void check_both(const Options& options, const std::string& kind, const Check& check_file) {
  const std::string data = given(options, ("data_" + kind).c_str());
  const std::string labels = given(options, ("label_" + kind).c_str(), "NULL");
  if (data.empty()) return;
  const std::size_t rows = check_file(data, "data_shape");
  if (labels == "NULL") {
    return require(file_option(data, "label_column", "-1") == "-1",
                   "label_column gives no labels here; put them in label_csv");
  }
  require(given(options, "num_parts", "1") == "1", "num_parts would part rows from their labels");
  require(check_file(labels, "label_shape") == rows, data, " and ", labels,
          " have different numbers of rows");
}

void check_csv(const Options& options) {
  require(given(options, "num_parts", "1") == "1", "CSVIter cannot divide its rows by num_parts");
  const std::string type = given(options, "dtype");
  check_both(options, "csv", [&](const std::string& uri, const char*) {
    const std::string delimiter = file_option(uri, "delimiter", ",").substr(0, 1);
    return check_rows(uri, [&](string_view row) {
      while (!row.empty()) {
        const string_view cell = take_until(row, delimiter);
        type == "int32"   ? number<std::int32_t>(cell)
        : type == "int64" ? number<std::int64_t>(cell)
                          : number<float>(cell);
      }
      return true;
    });
  });
}

void check_libsvm(const Options& options) {
  check_both(options, "libsvm", [&](const std::string& uri, const char* shape_name) {
    const std::string shape = given(options, shape_name, "1");
    const Index columns = std::atoll(shape.c_str() + shape.find_first_not_of("([ "));
    const Index first = std::atoi(file_option(uri, "indexing_mode").c_str());
    require(first == 0 || first == 1, "indexing_mode must be 0 or 1");
    return check_rows(uri, [&](string_view row) {
      row = take_until(row, "#");
      Index words = 0;
      for (Index lowest = first; !row.empty();) {
        string_view word = take_until(row, " \t");
        if (word.empty() || word.substr(0, 4) == "qid:") continue;
        const string_view key = take_until(word, ":");
        if (words++ == 0) {
          number<float>(key);
          if (word.empty()) continue;
        } else {
          const Index index = number<Index>(key);
          require(index >= lowest && index < first + columns, "the index ", index,
                  " is out of order, or beyond ", shape_name);
          lowest = index + 1;
        }
        number<float>(word);
      }
      return words > 0;
    });
  });
}

template <void (*kCheck)(const Options&)>
Change check_before_start(const abi::TableIterator& iterator) {
  static auto* const stock =
      reinterpret_cast<abi::StartIterator*>(abi::engine_function(iterator.start));
  abi::StartIterator* const checked = [](void* self, const abi::IteratorOptions& options) {
    try {
      kCheck({options.begin(), options.end()});
    } catch (const Refusal& problem) {
      throw dmlc::Error(std::string("MXNetError: ") + problem.what());
    }
    stock(self, options);
  };
  auto** table = static_cast<void**>(abi::engine_function(iterator.virtual_table));
  return abi::override_method(table, abi::kIteratorEntries, stock, checked);
}

}  // namespace tables

Changes prepare_table_checks() {
  return {tables::check_before_start<tables::check_csv>(abi::kCsvIterator),
          tables::check_before_start<tables::check_libsvm>(abi::kLibSvmIterator)};
}

}  // namespace extension
