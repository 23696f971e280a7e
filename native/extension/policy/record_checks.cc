#include <dmlc/recordio.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>

#include "engine/linux/augmenter.h"
#include "open_engine.h"

namespace extension {
namespace records {
namespace {

using Writer = dmlc::RecordIOWriter;
enum PartKind : std::uint32_t { kWhole, kFirst, kMiddle, kLast };

// Since an iterator was last made.
std::atomic<bool> warned;

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

// A record is a count of labels, a label, two 64-bit numbers, the labels, and the image.
void warn_if_truncated_jpeg(std::string_view record) {
  if (warned || record.size() < 24) return;
  const std::size_t start = 24 + std::size_t{4} * word_at(record, 0);
  if (start > record.size() || record.substr(start, 3) != "\xff\xd8\xff") return;
  // Backwards, the end of the image comes before the start of a scan.
  for (std::size_t at = record.size() - 1; at > start; --at) {
    if (record[at - 1] != '\xff') continue;
    if (record[at] == '\xd9') return;
    if (record[at] == '\xda') break;
  }
  if (warned.exchange(true)) return;
  std::fprintf(stderr, "MXNet: the JPEG in the record with index %u is truncated; others may be\n",
               word_at(record, 8));
}

// The reader finds damage inside a critical section, which no exception can leave.
void check_framing(std::string_view chunk) {
  bool is_inside_record = false;
  while (chunk.size() >= 8 && word_at(chunk, 0) == Writer::kMagic) {
    const std::uint32_t kind = Writer::DecodeFlag(word_at(chunk, 4));
    const std::size_t length = Writer::DecodeLength(word_at(chunk, 4));
    const std::size_t extent = 8 + (length + 3) / 4 * 4;
    if (kind > kLast || is_inside_record != (kind >= kMiddle) || extent > chunk.size()) break;
    if (kind == kWhole) warn_if_truncated_jpeg(chunk.substr(8, length));
    is_inside_record = kind == kFirst || kind == kMiddle;
    chunk.remove_prefix(extent);
  }
  if (is_inside_record || !chunk.empty()) {
    throw dmlc::Error("MXNetError: the RecordIO file is truncated or damaged");
  }
}

void construct_reader(void* place, dmlc::InputSplit::Blob chunk, unsigned part, unsigned parts) {
  check_framing({static_cast<const char*>(chunk.dptr), chunk.size});
  new (place) dmlc::RecordIOChunkReader(chunk, part, parts);
}

class CheckedAugmenter final : public mxnet::io::ImageAugmenter {
 public:
  explicit CheckedAugmenter(ImageAugmenter* stock) : stock_(stock) {
    const char* setting = std::getenv("MXNET_MAX_IMAGE_PIXELS");
    limit_ = setting ? std::strtoull(setting, nullptr, 10) : 0;
  }

  void Init(const Options& options) override { stock_->Init(options); }

  abi::Image Process(const abi::Image& image, void* label, void* generator) override {
    const auto pixels = static_cast<unsigned long long>(image.rows) * image.columns;
    if (pixels == 0) {
      throw dmlc::Error(
          "MXNetError: a record cannot be decoded. Pack the images again as JPEG or PNG, with "
          "im2rec");
    }
    if (limit_ > 0 && pixels > limit_) {
      throw dmlc::Error("MXNetError: a record has more pixels than MXNET_MAX_IMAGE_PIXELS");
    }
    return stock_->Process(image, label, generator);
  }

 private:
  std::unique_ptr<ImageAugmenter> stock_;
  unsigned long long limit_;
};

mxnet::io::ImageAugmenter* create_augmenter(const std::string& name) {
  warned = false;
  return new CheckedAugmenter(mxnet::io::ImageAugmenter::Create(name));
}

}  // namespace
}  // namespace records

Changes prepare_record_checks() {
  return {
      abi::redirect(abi::kConstructChunkReader, reinterpret_cast<void*>(records::construct_reader)),
      abi::redirect(abi::kCreateAugmenter, mxnet::io::ImageAugmenter::Create,
                    records::create_augmenter)};
}

}  // namespace extension
