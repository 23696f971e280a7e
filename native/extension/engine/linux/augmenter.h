// The record iterators' augmenters, whose header is not in the wheel.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace extension::abi {

constexpr char kCreateAugmenter[] = "_ZN5mxnet2io14ImageAugmenter6CreateERKSs";
constexpr char kConstructChunkReader[] = "_ZN4dmlc19RecordIOChunkReaderC1ENS_10InputSplit4BlobEjj";

// How a cv::Mat begins. We only pass them on: as it cannot be copied, a function that returns one
// has it built in its caller's memory, where the engine's is.
struct Image {
  Image(const Image&) = delete;
  ~Image() {}

  int flags, dimensions, rows, columns;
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
