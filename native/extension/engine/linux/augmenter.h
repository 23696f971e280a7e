// The record iterators' augmenters, whose header is not in the wheel.
#pragma once

#include <cstring>
#include <string>
#include <utility>
#include <vector>

namespace extension::abi {

constexpr char kCreateAugmenter[] = "_ZN5mxnet2io14ImageAugmenter6CreateERKSs";

// OpenCV 3.4's cv::Mat of two axes. It points into itself, and shares its pixels by a count.
struct Image {
  Image(Image&& other) {
    std::memcpy(static_cast<void*>(this), &other, sizeof other);
    lengths_place = &rows, steps_place = steps, other.memory = nullptr;
  }
  ~Image() {
    if (!memory || --memory->users > 0) return;
    memory->allocator->methods[Allocator::kDeallocate](memory->allocator, memory);
  }

  bool has_bytes() const { return (flags & 7) == 0; }
  bool is_view() const { return steps[0] != columns * steps[1]; }

  struct Memory;
  struct Allocator {
    // After two destructors and two functions that allocate.
    void (**methods)(const Allocator*, Memory*);
    static constexpr int kDeallocate = 4;
  };
  struct Memory {
    const Allocator *earlier_allocator, *allocator;
    int device_users, users;
  };

  int flags, dimensions, rows, columns;
  char *data, *start, *end, *limit;
  void* allocator;
  Memory* memory;
  int* lengths_place;
  std::size_t *steps_place, steps[2];
};

}  // namespace extension::abi

namespace mxnet::io {

class ImageAugmenter {
 public:
  using Options = std::vector<std::pair<std::string, std::string>>;

  // In the order of the virtual table.
  virtual void Init(const Options& options) = 0;
  virtual extension::abi::Image Process(const extension::abi::Image& image, void* label,
                                        void* generator) = 0;
  virtual ~ImageAugmenter() = default;

  [[gnu::visibility("default")]] static ImageAugmenter* Create(const std::string& name);
};

}  // namespace mxnet::io
