// File descriptors, and whole files.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/result.h"

namespace sluice {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept {
    Reset(other.Release());
    return *this;
  }
  ~Fd() { Reset(); }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }
  void Reset(int fd = -1);

 private:
  int fd_ = -1;
};

inline constexpr size_t kDefaultReadLimit = size_t{256} << 20;

// Reads to the end, and fails once there is more than `limit` bytes.
Result<std::string> ReadAll(int fd, size_t limit = kDefaultReadLimit);
Result<std::string> ReadFile(const std::string& path, size_t limit = kDefaultReadLimit);

Status WriteAll(int fd, std::string_view bytes);

// Bytes from the kernel's random source.
std::string RandomBytes(size_t count);

}  // namespace sluice
