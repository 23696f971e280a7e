#include "io/image_header.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>

namespace extension::images {
namespace {

using namespace std::string_view_literals;
using std::string_view;

bool starts_with(string_view text, string_view start) {
  return text.substr(0, start.size()) == start;
}

// Throws std::out_of_range beyond the end.
std::uint64_t number(string_view bytes, std::size_t place, int length, bool is_little = false) {
  std::uint64_t value = 0;
  for (int i = 0; i < length; ++i) {
    value = value << 8 | std::uint8_t(bytes.at(place + (is_little ? length - 1 - i : i)));
  }
  return value;
}

// The integers in the first directory of a TIFF file, or of EXIF data.
class Tags {
 public:
  explicit Tags(string_view bytes) : bytes_(bytes), is_little_(bytes.at(0) == 'I') {
    static const std::map<std::uint64_t, int> lengths{{1, 1}, {3, 2}, {4, 4},
                                                      {8, 2}, {9, 4}, {16, 8}};
    const int word = at(2, 2) == 43 ? 8 : 4, counter = word == 8 ? 8 : 2;
    std::size_t entry = at(word, word) + counter;
    for (auto left = at(entry - counter, counter); left > 0; --left, entry += 4 + 2 * word) {
      const auto kind = lengths.find(at(entry + 2, 2));
      if (kind == lengths.end()) continue;
      const std::uint64_t count = at(entry + 4, word), inside = entry + 4 + word;
      const bool fits = count <= std::uint64_t(word / kind->second);
      fields_.insert({int(at(entry, 2)), {fits ? inside : at(inside, word), count, kind->second}});
    }
  }

  std::uint64_t count(int tag) const { return fields_.count(tag) ? fields_.at(tag).count : 0; }
  std::uint64_t value(int tag, std::uint64_t otherwise = 0, std::uint64_t which = 0) const {
    if (which >= count(tag)) return otherwise;
    const Field& field = fields_.at(tag);
    return at(field.place + which * field.length, field.length);
  }
  std::size_t lowest_byte(int tag) const {
    return fields_.at(tag).place + (is_little_ ? 0 : fields_.at(tag).length - 1);
  }

 private:
  struct Field {
    std::uint64_t place, count;
    int length;
  };
  std::uint64_t at(std::size_t place, int length) const {
    return number(bytes_, place, length, is_little_);
  }

  string_view bytes_;
  bool is_little_;
  std::map<int, Field> fields_;
};

enum Tag {
  kWidth = 256,
  kHeight,
  kBits,
  kCompression,
  kColours = 262,
  kOrientation = 274,
  kExtraSamples = 338,
  kSampleFormat,
};

// EXIF counts before XMP. Damage in either spoils no image.
int orientation_in(string_view exif, string_view xmp) {
  try {
    if (starts_with(exif, "Exif\0\0"sv)) exif.remove_prefix(6);
    if (const int found = exif.empty() ? 0 : Tags(exif).value(kOrientation)) return found;
  } catch (const std::out_of_range&) {
  }
  for (const string_view key : {"tiff:Orientation=\""sv, "tiff:Orientation>"sv}) {
    const std::size_t place = xmp.find(key);
    if (place != xmp.npos && place + key.size() < xmp.size()) return xmp[place + key.size()] - '0';
  }
  return 1;
}

void read_jpeg(string_view image, Header& header) {
  header.is_jpeg = true;
  string_view exif, xmp;
  std::size_t at = 2;
  for (int kind = 0; kind != 0xDA;) {
    while (image.at(at) != '\xff' || image.at(at + 1) == '\xff' || image[at + 1] == 0) ++at;
    kind = number(image, at + 1, 1);
    at += 2;
    if (kind == 1 || (kind >= 0xD0 && kind <= 0xDA)) continue;
    const string_view body = image.substr(at + 2, number(image, at, 2) - 2);
    if (kind >> 4 == 0xC && kind != 0xC4 && kind != 0xC8 && kind != 0xCC && header.pixels == 0) {
      header.pixels = number(body, 1, 2) * number(body, 3, 2);
    } else if (kind == 0xE1) {
      if (exif.empty() && starts_with(body, "Exif\0\0"sv)) exif = body;
      if (starts_with(body, "http://ns.adobe.com/xap/1.0/\0"sv)) xmp = body;
      header.edits.push_back({at - 1, '\xef'});
    }
    at += number(image, at, 2);
  }
  header.is_truncated = image.substr(at).rfind("\xff\xd9") == image.npos;
  header.orientation = orientation_in(exif, xmp);
}

void read_png(string_view image, Header& header) {
  header.pixels = double(number(image, 16, 4)) * number(image, 20, 4);
  string_view exif, xmp;
  for (std::size_t at = 8; image.substr(at + 4, 4) != "IEND"; at += 12 + number(image, at, 4)) {
    const string_view body = image.substr(at + 8, number(image, at, 4));
    if (image.substr(at + 4, 4) == "eXIf") exif = body;
    if (starts_with(body, "XML:com.adobe.xmp\0"sv)) xmp = body;
  }
  header.orientation = orientation_in(exif, xmp);
}

void read_bmp(string_view image, Header& header) {
  const auto at = [&](int place, int length) { return number(image, place, length, true); };
  if (at(14, 4) == 12) return void(header.pixels = at(18, 2) * at(20, 2));
  header.pixels = std::abs(double(std::int32_t(at(18, 4))) * std::int32_t(at(22, 4)));
  if (at(28, 2) == 32 && at(30, 4) == 3 &&
      (at(54, 4) != 0xFF0000 || at(58, 4) != 0xFF00 || at(62, 4) != 0xFF)) {
    header.fault = "is a BMP with unusual channel masks";
  }
}

// With a compression that libtiff has never heard of, OpenCV returns garbage and no error.
bool is_known_compression(std::uint64_t scheme) {
  static const auto ask =
      reinterpret_cast<int (*)(std::uint16_t)>(dlsym(RTLD_DEFAULT, "TIFFIsCODECConfigured"));
  return scheme <= 8 || scheme == 32773 || scheme == 32946 || (ask && ask(scheme));
}

void read_tiff(string_view image, Header& header) {
  const Tags tags(image);
  header.pixels = double(tags.value(kWidth)) * tags.value(kHeight);
  for (const auto& [offsets, lengths] : {std::pair(273, 279), {324, 325}}) {
    for (std::uint64_t i = 0; i < tags.count(offsets); ++i) {
      header.is_truncated |= tags.value(offsets, 0, i) + tags.value(lengths, 0, i) > image.size();
    }
  }
  if (tags.value(kSampleFormat, 1) != 1 || tags.value(kBits) > 16 || tags.value(kColours) > 6 ||
      !is_known_compression(tags.value(kCompression))) {
    header.fault = "is a kind of TIFF that only Pillow reads";
  }
  // libtiff would mirror each strip by itself, and multiply the colours by their alpha.
  header.orientation = tags.value(kOrientation, 1);
  if (header.orientation != 1) header.edits.push_back({tags.lowest_byte(kOrientation), 1});
  if (tags.value(kExtraSamples) == 2) header.edits.push_back({tags.lowest_byte(kExtraSamples), 1});
}

}  // namespace

Header read_header(string_view image) {
  Header header;
  try {
    if (starts_with(image, "\xff\xd8\xff")) read_jpeg(image, header);
    if (starts_with(image, "\x89PNG")) read_png(image, header);
    if (starts_with(image, "BM")) read_bmp(image, header);
    if (starts_with(image, "II") || starts_with(image, "MM\0"sv)) read_tiff(image, header);
  } catch (const std::out_of_range&) {
    header.is_truncated = true;
  }
  return header;
}

}  // namespace extension::images
