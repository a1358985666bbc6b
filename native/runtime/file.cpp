#include "runtime/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "runtime/torch.h"

namespace bertmcn {
namespace {

[[noreturn]] void refuseCutOff(const std::string& path) {
  throw Failure("BAD_CHECKPOINT", path + " is cut off. Get a fresh copy of it.");
}

}  // namespace

File::File(const std::string& path, int flags)
    : path_(path), descriptor_(::open(path.c_str(), flags | O_CLOEXEC)) {
  if (descriptor_ < 0) fail("open");
}

File::~File() {
  ::close(descriptor_);
}

void File::read(void* to, size_t bytes, int64_t offset) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = ::pread(descriptor_, static_cast<char*>(to) + done, bytes - done, offset + done);
    if (count == 0) refuseCutOff(path_);
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) done += count;
  }
}

void File::write(const void* from, size_t bytes, int64_t offset) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        ::pwrite(descriptor_, static_cast<const char*>(from) + done, bytes - done, offset + done);
    if (count < 0 && errno != EINTR) fail("write");
    if (count > 0) done += count;
  }
}

void File::fail(const std::string& action) const {
  throw Failure("FILE_ACCESS", "Cannot " + action + " " + path_ + ": " + std::strerror(errno) + ".");
}

MappedFile::MappedFile(const std::string& path) : File(path, O_RDONLY) {
  if (::fstat(descriptor_, &opened_) != 0) fail("read");
  data_ = static_cast<char*>(::mmap(nullptr, opened_.st_size, PROT_READ, MAP_PRIVATE, descriptor_, 0));
  if (data_ == MAP_FAILED) fail("map");
}

MappedFile::~MappedFile() {
  ::munmap(data_, opened_.st_size);
}

char* MappedFile::at(int64_t offset, size_t bytes) const {
  if (offset < 0 || offset + bytes > static_cast<size_t>(opened_.st_size)) refuseCutOff(path_);
  return data_ + offset;
}

void MappedFile::evict() const {
  ::madvise(data_, opened_.st_size, MADV_DONTNEED);
}

void MappedFile::requireUnchanged() const {
  struct stat now;
  if (::fstat(descriptor_, &now) != 0) fail("read");
  if (now.st_size == opened_.st_size && now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
      now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec)
    return;
  throw Failure("BAD_MODEL",
                path_ +
                    " was overwritten while the model was open. Load the model again. To replace "
                    "an open model, save over it, or rename a new folder into its place.");
}

}  // namespace bertmcn
