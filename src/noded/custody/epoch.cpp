#include "noded/custody/epoch.h"

#include <fcntl.h>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/daemon/log.h"

namespace sluice::node {

EpochGuard::EpochGuard(std::string file) : file_(std::move(file)) {
  const Result<std::string> text = ReadFile(file_);
  if (!text.ok()) return;
  const auto [epoch, store_id] = SplitOnce(*text, ' ');
  epoch_ = ParseNumber<uint64_t>(epoch).value_or(0);
  store_id_ = store_id.value_or("");
}

Status EpochGuard::Admit(const v1::NodeOrder& order) {
  // The epochs of two stores have nothing to do with each other.
  const bool is_same_store = !order.has_welcome() || order.welcome().store_id() == store_id_;
  if (is_same_store && order.epoch() < epoch_) {
    return Failure("the controller has been deposed: its epoch is {}, and {} has been seen",
                   order.epoch(), epoch_);
  }
  if (!is_same_store) store_id_ = order.welcome().store_id();
  if (std::exchange(epoch_, order.epoch()) == epoch_) return {};
  const Fd file(open(file_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!WriteAll(file.get(), fmt::format("{} {}", epoch_, store_id_)).ok())
    log::Warning("cannot write {}", file_);
  return {};
}

}  // namespace sluice::node
