// What an image says of itself. Python's readers have the same rules in _io/image_headers.py.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace extension::images {

struct Header {
  double pixels = 0;
  bool is_jpeg = false, is_truncated = false;
  // As in EXIF, where 1 is upright.
  int orientation = 1;
  // Why OpenCV would decode it wrongly, if it would.
  const char* fault = nullptr;
  // The bytes to change, by their places, for OpenCV to give the pixels as they are stored.
  std::vector<std::pair<std::size_t, char>> edits;
};

// For JPEG, PNG, BMP and TIFF. Any other format gets the defaults.
Header read_header(std::string_view image);

}  // namespace extension::images
