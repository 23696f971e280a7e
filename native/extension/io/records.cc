#include <dmlc/recordio.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>

#include "engine/linux/files.h"
#include "io/augmenter.h"
#include "io/image_header.h"
#include "open_engine.h"

namespace extension {
namespace records {
namespace {

using Writer = dmlc::RecordIOWriter;
enum PartKind : std::uint32_t { kWhole, kFirst, kMiddle, kLast };

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

// A record is a count of labels, a label, two 64-bit numbers, the labels, and the image.
std::string_view image_in(dmlc::InputSplit::Blob blob) {
  const std::string_view record(static_cast<const char*>(blob.dptr), blob.size);
  if (record.size() < 24) return {};
  return record.substr(std::min(record.size(), 24 + std::size_t{4} * word_at(record, 0)));
}

void check_image(std::string_view image) {
  const images::Header header = images::read_header(image);
  images::check_pixels(header.pixels);
  const char* tolerance = std::getenv("MXNET_LOAD_TRUNCATED_IMAGES");
  const bool is_tolerated = header.is_jpeg && tolerance && tolerance == std::string_view("1");
  const char* fault = image.empty()                          ? "is missing"
                      : header.is_truncated && !is_tolerated ? "is truncated"
                                                             : header.fault;
  if (fault) throw dmlc::Error(std::string("MXNetError: the image of a record ") + fault);
}

// The reader finds damage inside a critical section, which no exception can leave.
void check_framing(std::string_view chunk) {
  bool is_inside_record = false;
  while (chunk.size() >= 8 && word_at(chunk, 0) == Writer::kMagic) {
    const std::uint32_t kind = Writer::DecodeFlag(word_at(chunk, 4));
    const std::size_t length = Writer::DecodeLength(word_at(chunk, 4));
    const std::size_t extent = 8 + (length + 3) / 4 * 4;
    if (kind > kLast || is_inside_record != (kind >= kMiddle) || extent > chunk.size()) break;
    is_inside_record = kind == kFirst || kind == kMiddle;
    chunk.remove_prefix(extent);
  }
  if (is_inside_record || !chunk.empty()) {
    throw dmlc::Error("MXNetError: the RecordIO file is truncated or damaged");
  }
}

void construct_reader(void* place, dmlc::InputSplit::Blob chunk, unsigned part, unsigned parts) {
  check_framing({static_cast<const char*>(chunk.dptr), chunk.size});
  dmlc::RecordIOChunkReader ahead(chunk, part, parts);
  for (dmlc::InputSplit::Blob record; ahead.NextRecord(&record);) check_image(image_in(record));
  new (place) dmlc::RecordIOChunkReader(chunk, part, parts);
}

// The calling thread decodes the record next. It gets a copy where the image needs a change, or
// lies in the reader's own buffer, which the next thread may overwrite.
bool next_record(dmlc::RecordIOChunkReader* reader, dmlc::InputSplit::Blob* record) {
  if (!reader->NextRecord(record)) return false;
  const std::string_view image = image_in(*record);
  const images::Header header = images::read_header(image);
  images::pending_orientation = header.orientation;
  if (header.edits.empty() && !header.is_truncated && reader->temp_.empty()) return true;
  thread_local std::string copy;
  copy.assign(static_cast<const char*>(record->dptr), record->size);
  for (const auto& [place, byte] : header.edits) copy[record->size - image.size() + place] = byte;
  // Without its end marker, the rest of a JPEG would be whatever was in memory.
  if (header.is_truncated) copy += "\xff\xd9";
  *record = {copy.data(), copy.size()};
  return true;
}

}  // namespace
}  // namespace records

Changes prepare_record_checks() {
  return {
      abi::redirect(abi::kConstructChunkReader, reinterpret_cast<void*>(records::construct_reader)),
      abi::redirect(abi::kNextRecord, reinterpret_cast<void*>(records::next_record)),
      abi::redirect(abi::kCreateAugmenter, mxnet::io::ImageAugmenter::Create,
                    images::create_augmenter)};
}

}  // namespace extension
