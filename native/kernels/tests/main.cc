// Runs every test on the instruction set named by the argument.
#include <cstdio>
#include <cstring>

#include "check.h"
#include "runtime/dispatch.h"

namespace {

constexpr int kSkipped = 77;
std::string current_case;
long checks = 0, failures = 0;

}  // namespace

void describe(const char* routine, size_t element_size, std::initializer_list<Index> parameters) {
  current_case = routine + std::string(element_size == 4 ? " float" : " double");
  for (Index parameter : parameters) current_case += " " + std::to_string(parameter);
}

void check(bool passed, const char* text, const char* file, int line) {
  ++checks;
  if (!passed && ++failures <= 30)
    std::printf("%s:%d: %s: not %s\n", file, line, current_case.c_str(), text);
}

std::vector<Shape> shapes() {
  std::vector<Shape> all;
  for (Index n = 1; n <= 9; ++n) all.push_back({16 + 2 * n + n / 5, n});
  for (Index n = 1; n <= 27; ++n) all.push_back({1, n});
  all.insert(all.end(),
             {{17, 12}, {9, 16}, {10, 19}, {9, 32}, {2, 33}, {2, 49}, {1, 64}, {1, 101}});
  return all;
}

int main(int argc, char** argv) {
  if (argc != 2) return std::fprintf(stderr, "usage: %s INSTRUCTION_SET\n", argv[0]), 2;
  const char* in_use = std::strcmp(argv[1], "emulated") == 0 ? argv[1] : kernels::chosen_isa_name();
  if (std::strcmp(in_use, argv[1]) != 0) {
    std::printf("skipped: this processor runs %s, but not %s\n", in_use, argv[1]);
    return kSkipped;
  }
  test_products();
  test_triangular();
  test_factorisations();
  test_convolutions();
  test_threads();
  std::printf("%s: %ld of %ld checks failed\n", in_use, failures, checks);
  return failures != 0;
}
