#include "noded/spool/record.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <string_view>

#include "common/base/file.h"

namespace sluice::node {
namespace {

Status AppendEntry(const std::string& path, int flags, const google::protobuf::MessageLite& entry) {
  const Fd file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0600));
  if (!file.valid()) return SystemFailure(path);
  const uint32_t length = htole32(entry.ByteSizeLong());
  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  entry.AppendToString(&bytes);
  const off_t before = lseek(file.get(), 0, SEEK_END);
  Status written = WriteAll(file.get(), bytes);
  if (written.ok()) return {};
  // Half an entry would hide those that follow.
  if (ftruncate(file.get(), before) != 0) return SystemFailure(path);
  return std::move(written).refusal().At(path);
}

bool TakeEntry(std::string_view& rest, google::protobuf::MessageLite& entry) {
  uint32_t length = 0;
  if (rest.size() < sizeof length) return false;
  std::memcpy(&length, rest.begin(), sizeof length);
  length = le32toh(length);
  rest.remove_prefix(sizeof length);
  if (rest.size() < length || !entry.ParseFromArray(rest.begin(), static_cast<int>(length)))
    return false;
  rest.remove_prefix(length);
  return true;
}

}  // namespace

Status CreateRecord(const std::string& folder, const Plan& plan) {
  // The job's owner has to reach the script.
  if (mkdir(folder.c_str(), 0711) != 0) return SystemFailure(folder);
  return AppendEntry(RecordPath(folder), O_CREAT | O_EXCL, plan);
}

Status AppendProgress(const std::string& folder, const Progress& progress) {
  return AppendEntry(RecordPath(folder), 0, progress);
}

Result<Record> ReadRecord(const std::string& folder) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(RecordPath(folder), SIZE_MAX));
  std::string_view rest = bytes;
  Record record;
  if (!TakeEntry(rest, record.plan) || record.plan.job_id() == 0) {
    return Failure("{}: it holds no plan", RecordPath(folder));
  }
  for (Progress progress; TakeEntry(rest, progress);) {
    if (progress.has_step()) {
      record.steps[progress.step().step()] = progress.step();
    } else {
      record.progress = progress;
    }
  }
  return record;
}

void RemoveFolder(const std::string& folder) {
  for (const auto path_in : {ScriptPath, SocketPath, RecordPath}) unlink(path_in(folder).c_str());
  rmdir(ScratchPath(folder).c_str());
  rmdir(folder.c_str());
}

}  // namespace sluice::node
