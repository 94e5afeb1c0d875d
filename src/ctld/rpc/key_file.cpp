#include "ctld/rpc/key_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/daemon/log.h"
#include "common/link/signing_key.h"

namespace sluice::rpc {

Result<std::string> LoadSecret(const std::string& state_folder) {
  const std::string path = state_folder + "/sluice.key";
  const Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file.valid()) return SystemFailure(path);
  Result<std::string> kept = ReadAll(file.get());
  if (!kept.ok() || kept->size() == SigningKey::kSecretSize) return kept;
  if (!kept->empty()) log::Warning("{} is damaged, so a new key takes its place", path);
  std::string secret = RandomBytes(SigningKey::kSecretSize);
  // A controller must start on a full disk too, and a key for this run will do.
  if (ftruncate(file.get(), 0) != 0 ||
      pwrite(file.get(), secret.data(), secret.size(), 0) != std::ssize(secret) ||
      fsync(file.get()) != 0) {
    log::Warning("{}", SystemFailure("writing " + path).message());
  }
  return secret;
}

}  // namespace sluice::rpc
