#include "common/base/file.h"

#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace sluice {

void Fd::Reset(int fd) {
  if (valid()) close(fd_);
  fd_ = fd;
}

Result<std::string> ReadAll(int fd, size_t limit) {
  std::string text;
  std::array<char, 16384> buffer;
  while (const ssize_t count = read(fd, buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemFailure("cannot read");
    text.append(buffer.data(), count);
    if (text.size() > limit) return Failure("larger than {} bytes", limit);
  }
  return text;
}

Result<std::string> ReadFile(const std::string& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemFailure(path);
  Result<std::string> text = ReadAll(file.get(), limit);
  if (!text.ok()) return std::move(text).refusal().At(path);
  return text;
}

Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemFailure("cannot write");
    bytes.remove_prefix(count);
  }
  return {};
}

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  for (size_t done = 0; done < count;) {
    const ssize_t got = getrandom(bytes.data() + done, count - done, 0);
    INVARIANT(got > 0 || errno == EINTR);
    if (got > 0) done += got;
  }
  return bytes;
}

}  // namespace sluice
