#include "cli/steps/broadcast.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "cli/options/selection.h"
#include "cli/steps/node_links.h"

namespace sluice::cli {
namespace {

constexpr size_t kPiece = size_t{64} << 10;
constexpr size_t kMaxBacklog = size_t{1} << 20;
constexpr int kLocalFailureStatus = 255;

}  // namespace

Verdict SendFile(const Broadcast& broadcast, Client& client) {
  const auto unreadable = [&broadcast](int error) {
    return Verdict::Error("Can't open `{}`: {}", broadcast.source, std::strerror(error))
        .WithStatus(kLocalFailureStatus);
  };
  const Fd file(open(broadcast.source.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat about {};
  if (!file.valid() || fstat(file.get(), &about) != 0) return unreadable(errno);
  if (S_ISDIR(about.st_mode)) return unreadable(EISDIR);
  const auto accesses = Reach(v1::Ticket::COPY, broadcast.job, broadcast.step, client);
  if (!accesses.ok()) {
    const bool denied = accesses.refusal().error() == Error::kAccessDenied;
    return Verdict::Failed(fmt::format("Slurm job {} lookup error: ", ShowJobRef(broadcast.job)),
                           denied ? Refusal(Error::kInvalidUser) : accesses.refusal(), true)
        .WithStatus(kLocalFailureStatus);
  }

  Verdict verdict;
  NodeLinks links(
      *accesses, client,
      [&](size_t link, node::Visit& visit) {
        node::CopyFile& copy = *visit.mutable_copy();
        copy.set_path(broadcast.destination(links.node(link)));
        copy.set_mode(about.st_mode & ACCESSPERMS);
        copy.set_overwrite(broadcast.overwrite);
        if (!broadcast.keep_times) return;
        copy.set_access_time(about.st_atime);
        copy.set_modify_time(about.st_mtime);
      },
      [&](size_t link, const node::FromNode& message) {
        if (!message.has_refused()) return;
        const int error = message.refused().system_error();
        verdict += Verdict::Error("REQUEST_FILE_BCAST({}): {}", links.node(link),
                                  error != 0 ? std::strerror(error) : Explain(message.refused()))
                       .WithStatus(error != 0 ? error : 1);
      });
  std::string piece(kPiece, '\0');
  for (bool all_read = false; links.open_count() > 0; links.Pump()) {
    while (!all_read && links.backlog() < kMaxBacklog) {
      const ssize_t count = read(file.get(), piece.data(), piece.size());
      if (count < 0) return unreadable(errno);
      all_read = count == 0;
      node::ToNode message;
      all_read ? message.set_end_of_input(true) : message.set_input(piece.data(), count);
      links.Send(message);
    }
  }
  return verdict;
}

}  // namespace sluice::cli
