// A streaming call to the controller, made by a thread of its own so that the caller can poll.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "cli/client/client.h"
#include "cli/steps/events.h"

namespace sluice::cli {

// A call that is still open when its Feed goes ends with the process.
template <typename Message>
class Feed {
 public:
  using Put = std::function<void(const Message&)>;

  // `call` returns only when it has put the last message or has failed.
  Feed(const Client& client, std::function<Status(Client&, const Put&)> call) {
    std::thread([box = box_, own = client.Another(), call = std::move(call)]() mutable {
      const Status end = call(own, [&box](const Message& message) { box->Add(message); });
      if (!end.ok()) box->Add(end.refusal());
    }).detach();
  }

  // Readable while there is something to take.
  int fd() const { return box_->bell.fd(); }

  std::optional<Result<Message>> Take() {
    const std::lock_guard lock(box_->mutex);
    if (box_->items.empty()) return std::nullopt;
    Result<Message> item = std::move(box_->items.front());
    box_->items.pop_front();
    if (box_->items.empty()) box_->bell.Reset();
    return item;
  }

 private:
  struct Box {
    void Add(Result<Message> item) {
      const std::lock_guard lock(mutex);
      items.push_back(std::move(item));
      bell.Ring();
    }

    std::mutex mutex;
    std::deque<Result<Message>> items;
    Bell bell;
  };

  std::shared_ptr<Box> box_ = std::make_shared<Box>();
};

}  // namespace sluice::cli
