// Files of tensors, whose failures are reported with their paths.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

namespace bertmcn {

class File {
 public:
  File(const std::string& path, int flags);
  File(const File&) = delete;
  ~File();

  void read(void* to, size_t bytes, int64_t offset) const;
  void write(const void* from, size_t bytes, int64_t offset) const;

 protected:
  [[noreturn]] void fail(const std::string& action) const;

  const std::string path_;
  const int descriptor_;
};

// A file that stays open and mapped, read-only. It may be deleted or replaced meanwhile, but not overwritten.
class MappedFile : public File {
 public:
  explicit MappedFile(const std::string& path);
  ~MappedFile();

  // The address of these bytes. None is read until it is used.
  char* at(int64_t offset, size_t bytes) const;
  // Gives back the memory of the bytes that have been used. They are read again if need be.
  void evict() const;
  void requireUnchanged() const;

 private:
  struct stat opened_;
  char* data_;
};

}  // namespace bertmcn
