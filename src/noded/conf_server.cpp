#include "noded/conf_server.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "common/auth/munge.h"
#include "common/auth/token.h"
#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/config/config_proof.h"
#include "common/config/fetched.h"
#include "common/daemon/log.h"
#include "noded/controller_call.h"
#include "sluice/v1/site_service.pb.h"

namespace sluice::node {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMethod = "/sluice.v1.Site/GetConfigFiles";
constexpr Duration kProofLifetime{300};
// Among the copies, it says where they came from.
constexpr char kOriginFile[] = ".conf-server";

// A new folder, which is removed with whatever it then holds.
class Draft {
 public:
  explicit Draft(const std::string& beside) : path_(beside + ".XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) path_.clear();
  }
  Draft(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    if (!path_.empty()) fs::remove_all(path_, ignored);
  }

  // Empty if it could not be made.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// So that the commands on this host find the copy.
void Publish(const std::string& folder) {
  const fs::path link(conf::kFetchedFolder);
  const std::string draft = fmt::format("{}.{}", link.string(), getpid());
  std::error_code error;
  fs::create_directories(link.parent_path(), error);
  if (!error) fs::create_directory_symlink(folder, draft, error);
  if (!error) fs::rename(draft, link, error);
  if (!error) return;
  unlink(draft.c_str());
  log::Warning("{}: {}; commands on this host need SLURM_CONF={}/slurm.conf", link.string(),
               error.message(), folder);
}

}  // namespace

Result<std::pair<std::string, uint16_t>> ParseServer(std::string_view text) {
  std::string_view host = text;
  std::optional<uint16_t> port = Settings().slurmctld_port;
  if (const size_t colon = text.rfind(':'); colon != text.npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    port = ParseNumber<uint16_t>(text.substr(colon + 1));
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty() || port.value_or(0) == 0 || (!bracketed && host.find(':') != host.npos))
    return Failure("--conf-server {}: expected HOST[:PORT]", text);
  return std::pair(std::string(host), *port);
}

Status WriteConfigFolder(const ConfigTexts& texts, const std::string& key_file,
                         const std::string& folder) {
  std::error_code error;
  fs::create_directories(fs::path(folder).parent_path(), error);
  const Draft draft(folder);
  if (draft.path().empty()) return SystemFailure(folder);
  for (const auto& [name, text] : texts) {
    const fs::path relative = fs::path(name).lexically_normal();
    if (relative.empty() || relative.is_absolute() || *relative.begin() == "..")
      return Failure("the controller sent a file outside its folder: {}", name);
    const fs::path path = draft.path() / relative;
    fs::create_directories(path.parent_path(), error);
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    if (!file.valid()) return SystemFailure(path.string());
    RETURN_IF_REFUSED(WriteAll(file.get(), text));
  }
  const char* const from = draft.path().c_str();
  fs::permissions(from, fs::perms{0755}, error);
  if (symlink(key_file.c_str(), (draft.path() + "/slurm.key").c_str()) != 0)
    return SystemFailure(folder + "/slurm.key");
  if (renameat2(AT_FDCWD, from, AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) == 0) return {};
  // There is no folder yet, or the file system cannot exchange two.
  fs::remove_all(folder, error);
  return std::rename(from, folder.c_str()) == 0 ? Status() : SystemFailure(folder);
}

Result<ConfigTexts> ConfServer::FetchFrom(std::string_view server, AuthType type) const {
  ASSIGN_OR_RETURN(const auto place, ParseServer(server));
  std::optional<auth::TokenKey> key;
  if (type == AuthType::kSlurm) {
    ASSIGN_OR_RETURN(const std::string secret, ReadFile(options_.key_file));
    key.emplace(secret, kProofLifetime);
  }
  const std::string binding = auth::Binding(kMethod, "");
  ASSIGN_OR_RETURN(
      const std::string credential,
      key ? Result<std::string>(key->Issue({geteuid(), getegid()}, binding, WallClock()))
          : auth::MungeEncode({}, binding));
  Route route{place.first, place.second};
  if (!options_.ca_file.empty()) route.trust = tls::Trust{options_.ca_file};
  ASSIGN_OR_RETURN(const std::string bytes, CallController(route, kMethod, credential, ""));
  v1::ConfigFiles reply;
  if (!reply.ParseFromString(bytes)) return Failure("{} sent a malformed reply", server);

  const std::string subject =
      auth::Binding(conf::kConfigProofMethod, conf::ProofSubject(credential, reply.files()));
  ASSIGN_OR_RETURN(const Identity sender, key ? key->Redeem(reply.proof(), subject, WallClock())
                                              : auth::MungeDecode({}, reply.proof(), subject));
  if (sender.uid != 0 && sender.uid != geteuid() &&
      sender.uid != FindUser(options_.slurm_user).value_or(User{}).uid) {
    return Failure("{} runs as uid {}, which is neither root nor {}", server, sender.uid,
                   options_.slurm_user)
        .Hint("if that is SlurmUser, name it with --slurm-user");
  }
  ConfigTexts texts(reply.files().begin(), reply.files().end());
  texts[kOriginFile] = options_.servers;
  return texts;
}

Result<ConfigTexts> ConfServer::Fetch() const {
  const bool has_key = access(options_.key_file.c_str(), F_OK) == 0;
  Result<ConfigTexts> texts = Failure("--conf-server names no host");
  for (const std::string_view server : SplitList(options_.servers)) {
    texts = FetchFrom(server, has_key ? AuthType::kSlurm : AuthType::kMunge);
    if (texts.ok()) break;
    if (texts.refusal().error() != Error::kAuthentication) continue;
    if (!has_key) return std::move(texts).refusal().Hint("auth/slurm needs {}", options_.key_file);
    // The key may be left over on a cluster that uses munge.
    if (Result<ConfigTexts> other = FetchFrom(server, AuthType::kMunge); other.ok()) return other;
  }
  return texts;
}

Result<bool> ConfServer::Refresh(const Trial& trial) {
  ASSIGN_OR_RETURN(ConfigTexts texts, Fetch());
  if (texts == texts_ && access(path().c_str(), F_OK) == 0) return false;
  const Draft scratch("/tmp/sluiced");
  if (scratch.path().empty()) return SystemFailure("/tmp");
  RETURN_IF_REFUSED(WriteConfigFolder(texts, options_.key_file, scratch.path() + "/conf"));
  ASSIGN_OR_RETURN(const std::string folder, trial(scratch.path() + "/conf/slurm.conf"));
  // Running jobs have the path, so it stays even if the spool's has changed.
  if (std::error_code unknown; folder_.empty()) folder_ = fs::absolute(folder, unknown);
  RETURN_IF_REFUSED(WriteConfigFolder(texts, options_.key_file, folder_));
  Publish(folder_);
  texts_ = std::move(texts);
  return true;
}

bool ConfServer::Recall(const Trial& trial) {
  const Result<std::string> folder = trial(fmt::format("{}/slurm.conf", conf::kFetchedFolder));
  if (!folder.ok()) return false;
  const Result<std::string> origin = ReadFile(fmt::format("{}/{}", *folder, kOriginFile));
  if (!origin.ok() || *origin != options_.servers) return false;
  folder_ = *folder;
  return true;
}

}  // namespace sluice::node
