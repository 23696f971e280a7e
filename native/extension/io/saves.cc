// The C API overwrites a file as it goes, and ignores a failure to write the last of it. Python has
// the same cure for every platform, in _io/atomic.py.
#include <dlfcn.h>
#include <dmlc/recordio.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <exception>
#include <fstream>
#include <random>

#include "engine/linux/files.h"
#include "open_engine.h"

namespace extension {
namespace saves {

constexpr char kDraftPrefix[] = ".mxnet-save-";

enum class Contents { kArrays, kSymbol, kRecords };

class File final : public dmlc::SeekStream {
 public:
  File(std::string name, Contents contents) : name_(std::move(name)), contents_(contents) {
    if (contents != Contents::kRecords) open_draft();
    if (!file_) file_ = std::fopen(name_.c_str(), "wbe");
    check(file_);
  }
  ~File() override {
    if (file_) std::fclose(file_);
    if (!draft_.empty()) unlink(draft_.c_str());
  }

  void Write(const void* bytes, std::size_t count) override {
    // The destructor of the engine's text stream writes once more.
    if (std::uncaught_exceptions() > 0) return;
    check(error_ == 0 && std::fwrite(bytes, 1, count, file_) == count);
    if (contents_ == Contents::kSymbol && count < abi::kSymbolPiece) finish();
  }
  std::size_t Read(void*, std::size_t) override { return 0; }
  void Seek(std::size_t place) override { check(fseeko(file_, place, SEEK_SET) == 0); }
  std::size_t Tell() override { return ftello(file_); }

  void finish() {
    check(std::fflush(file_) == 0);
    if (draft_.empty()) return;
    check(fsync(fileno(file_)) == 0);
    if (std::rename(draft_.c_str(), target_.c_str()) == 0) return draft_.clear();
    // It is mounted by itself, or is another's in a sticky folder.
    check(errno == EBUSY || errno == EPERM);
    std::ofstream target(target_, std::ios::binary);
    check((target << std::ifstream(draft_, std::ios::binary).rdbuf()).flush().good());
  }

 private:
  // A device, a pipe, a link to nothing and a file in a read-only folder are written in place.
  void open_draft() {
    struct stat status;
    const bool exists = lstat(name_.c_str(), &status) == 0;
    char resolved[PATH_MAX];
    if (exists && (!realpath(name_.c_str(), resolved) || stat(resolved, &status) != 0 ||
                   !S_ISREG(status.st_mode) || access(resolved, W_OK) != 0)) {
      return;
    }
    target_ = exists ? resolved : name_;
    std::random_device random;
    const std::string draft = target_.substr(0, target_.rfind('/') + 1) + kDraftPrefix +
                              std::to_string(random()) + std::to_string(random()) + ".tmp";
    const int made =
        open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    if (made < 0) return check(errno == EACCES || errno == EROFS);
    draft_ = draft;
    // Only root may keep another's ownership, and some file systems have no permissions.
    if (exists) std::ignore = fchown(made, -1, status.st_gid) | fchown(made, status.st_uid, -1);
    if (exists) fchmod(made, status.st_mode & 07777);
    file_ = fdopen(made, "wb");
  }

  void check(bool succeeded) {
    if (succeeded) return;
    if (error_ == 0) error_ = errno;
    throw dmlc::Error("MXNetError: cannot write " + name_ + ": " + std::strerror(error_));
  }

  const std::string name_;
  const Contents contents_;
  std::string target_, draft_;
  std::FILE* file_ = nullptr;
  int error_ = 0;
};

dmlc::Stream* create_stream(const char* uri, const char* mode, bool may_fail) {
  static const std::pair<std::string_view, Contents> callers[] = {
      {"MXNDArraySave", Contents::kArrays},
      {"MXSymbolSaveToFile", Contents::kSymbol},
      {"MXRecordIOWriterCreate", Contents::kRecords}};
  std::string_view name = uri;
  if (name.substr(0, 8) == "file:///") name.remove_prefix(7);
  const bool is_ours = mode[0] == 'w' && name != "stdout" && name.find("://") == name.npos &&
                       name.find(kDraftPrefix) == name.npos;
  Dl_info caller;
  if (is_ours && dladdr(__builtin_return_address(0), &caller) && caller.dli_sname) {
    for (const auto& [function, contents] : callers) {
      if (function == caller.dli_sname) return new File(std::string(name), contents);
    }
  }
  return dmlc::Stream::Create(uri, mode, may_fail);
}

void finish(dmlc::Stream* stream) {
  if (auto* ours = dynamic_cast<File*>(stream)) ours->finish();
}

void save_arrays(dmlc::Stream* stream, const std::vector<mxnet::NDArray>& arrays,
                 const std::vector<std::string>& names) {
  mxnet::NDArray::Save(stream, arrays, names);
  finish(stream);
}

// Closing could not report a failure, so it is left nothing to write.
void write_record(dmlc::RecordIOWriter* writer, const void* bytes, std::size_t count) {
  writer->WriteRecord(bytes, count);
  finish(writer->stream_);
}

}  // namespace saves

Changes prepare_complete_saves() {
  return {abi::redirect(abi::kCreateStream, dmlc::Stream::Create, saves::create_stream),
          abi::redirect(abi::kSaveArrays, reinterpret_cast<void*>(saves::save_arrays)),
          abi::redirect(abi::kWriteRecord, reinterpret_cast<void*>(saves::write_record))};
}

}  // namespace extension
