#include "io/augmenter.h"

#include <dmlc/logging.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <random>

namespace extension::images {
namespace {

using mxnet::io::ImageAugmenter;

void turn_upright(abi::Image& image, int orientation) {
  if (orientation < 2 || orientation > 8) return;
  const std::ptrdiff_t pixel = image.steps[1], rows = image.rows, columns = image.columns;
  const std::vector<char> stored(image.data, image.data + rows * image.steps[0]);
  std::ptrdiff_t down = image.steps[0], across = pixel;
  const char* first = stored.data();
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    first += (rows - 1) * std::exchange(down, -down);
  }
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    first += (columns - 1) * std::exchange(across, -across);
  }
  if (orientation >= 5) std::swap(down, across), std::swap(image.rows, image.columns);
  image.steps[0] = image.columns * pixel;
  char* next = image.data;
  for (int row = 0; row < image.rows; ++row) {
    for (int column = 0; column < image.columns; ++column, next += pixel) {
      std::memcpy(next, first + row * down + column * across, pixel);
    }
  }
}

class CheckedAugmenter final : public ImageAugmenter {
 public:
  explicit CheckedAugmenter(const std::string& name) : name_(name), stock_(Create(name)) {}

  void Init(const Options& options) override {
    stock_->Init(options);
    options_ = {options.begin(), options.end()};
    const std::string& shape = options_["data_shape"];
    const bool has_shape = std::sscanf(shape.c_str(), "%*[^,],%d%*[L ,]%d", &rows_, &columns_) == 2;
    const bool resizes_crops = is_set("random_resized_crop") || number("max_crop_size", -1) != -1;
    if (name_ != "aug_default" || !has_shape || !resizes_crops) return;
    auto changed = options_;
    changed["data_shape"] =
        "(3," + std::to_string(3 * rows_) + "," + std::to_string(columns_) + ")";
    tall_.reset(Create(name_));
    tall_->Init({changed.begin(), changed.end()});
  }

  abi::Image Process(const abi::Image& decoded, void* label, void* generator) override {
    if (decoded.rows == 0 || decoded.columns == 0 || !decoded.has_bytes()) {
      throw dmlc::Error(
          "MXNetError: a record cannot be decoded. Pack the images again as JPEG or PNG, with "
          "im2rec");
    }
    check_pixels(double(decoded.rows) * decoded.columns);
    turn_upright(const_cast<abi::Image&>(decoded), std::exchange(pending_orientation, 1));
    if (tall_ && may_reach_output_size(decoded)) return by_tall_crop(decoded, label, generator);
    return stock_->Process(decoded, label, generator);
  }

 private:
  double number(const char* name, double otherwise) const {
    return options_.count(name) ? std::atof(options_.at(name).c_str()) : otherwise;
  }
  bool is_set(const char* name) const {
    return options_.count(name) && options_.at(name).find_first_of("Tt1") != std::string::npos;
  }

  // By the scaling and padding that come before the crop.
  bool may_reach_output_size(const abi::Image& image) const {
    const long shorter = std::min(image.rows, image.columns), resized = number("resize", -1);
    const auto reaches = [&](long length, int wanted) {
      if (resized > 0) length = resized * length / shorter;
      const auto scaled = [&](const char* scale) {
        return 2 * number("pad", 0) +
               std::max(number("min_img_size", 0),
                        std::min(number("max_img_size", 1e10), number(scale, 1) * length));
      };
      return scaled("min_random_scale") < wanted + 1 && scaled("max_random_scale") > wanted - 1;
    };
    return reaches(image.rows, rows_) && reaches(image.columns, columns_);
  }

  // The stock code would enlarge the crop over itself, and read rows that it has overwritten. Three
  // times the height gets new memory, and every third row of it samples the very same places.
  abi::Image by_tall_crop(const abi::Image& image, void* label, void* generator) {
    std::mt19937& numbers = *static_cast<std::mt19937*>(generator);
    const std::mt19937 before = numbers;
    abi::Image result = tall_->Process(image, label, generator);
    if (result.is_view()) {  // it found no crop to resize, and took the middle
      numbers = before;
      return stock_->Process(image, label, generator);
    }
    const int middle = number("inter_method", 1) != 0;
    for (int row = 1 - middle; row < rows_; ++row) {
      const std::size_t length = result.steps[0];
      std::memcpy(result.data + row * length, result.data + (3 * row + middle) * length, length);
    }
    result.rows = rows_;
    return result;
  }

  const std::string name_;
  std::unique_ptr<ImageAugmenter> stock_, tall_;
  std::map<std::string, std::string> options_;
  int rows_ = 0, columns_ = 0;
};

}  // namespace

void check_pixels(double count) {
  constexpr double kPillowsLimit = 178956970;
  const char* setting = std::getenv("MXNET_MAX_IMAGE_PIXELS");
  if (count > (setting && *setting ? std::atof(setting) : kPillowsLimit)) {
    throw dmlc::Error("MXNetError: a record has more pixels than MXNET_MAX_IMAGE_PIXELS allows");
  }
}

ImageAugmenter* create_augmenter(const std::string& name) { return new CheckedAugmenter(name); }

}  // namespace extension::images
