#pragma once

#include <sys/stat.h>

#include <fstream>
#include <memory>

#include "common/auth/credential.h"
#include "common/base/file.h"
#include "tests/common/scratch_folder.h"

namespace sluice {

// Settings for auth/slurm with a key of their own.
struct TestRealm {
  TestRealm() {
    settings.path = folder / "slurm.conf";
    settings.auth_type = AuthType::kSlurm;
    // Longer than the address of a unix socket can be.
    settings.slurmd_parameters = Parameters("sign_socket_dir=" + folder / std::string(120, 'r'));
    std::ofstream(folder / "slurm.key") << RandomBytes(32);
    chmod((folder / "slurm.key").c_str(), 0600);
  }

  std::unique_ptr<Authenticator> StartDaemon() const { return *Authenticator::Create(settings); }

  ScratchFolder folder;
  Settings settings;
};

}  // namespace sluice
