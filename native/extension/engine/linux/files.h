// The engine's functions that read and write files.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace extension::abi {

constexpr char kCreateStream[] = "_ZN4dmlc6Stream6CreateEPKcS2_b";
constexpr char kSaveArrays[] =
    "_ZN5mxnet7NDArray4SaveEPN4dmlc6StreamERKSt6vectorIS0_SaIS0_EERKS4_ISsSaISsEE";
constexpr char kLoadArray[] = "_ZN5mxnet7NDArray4LoadEPN4dmlc6StreamE";
constexpr char kWriteRecord[] = "_ZN4dmlc14RecordIOWriter11WriteRecordEPKvm";
constexpr char kConstructChunkReader[] = "_ZN4dmlc19RecordIOChunkReaderC1ENS_10InputSplit4BlobEjj";
constexpr char kNextRecord[] = "_ZN4dmlc19RecordIOChunkReader10NextRecordEPNS_10InputSplit4BlobE";

// A symbol's text is written in pieces of this length, and then a shorter one.
constexpr std::size_t kSymbolPiece = 1024;

using IteratorOptions = std::vector<std::pair<std::string, std::string>>;
using StartIterator = void(void* self, const IteratorOptions&);
constexpr int kIteratorEntries = 8;

struct TableIterator {
  const char *virtual_table, *start;
};
constexpr TableIterator kCsvIterator{"_ZTVN5mxnet2io7CSVIterE",
                                     "_ZN5mxnet2io7CSVIter4InitERKSt6vectorISt4pairISsSsESaIS4_EE"};
constexpr TableIterator kLibSvmIterator{
    "_ZTVN5mxnet2io10LibSVMIterE",
    "_ZN5mxnet2io10LibSVMIter4InitERKSt6vectorISt4pairISsSsESaIS4_EE"};

}  // namespace extension::abi
