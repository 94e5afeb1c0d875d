#include "noded/setup.h"

#include "common/config/conf_reader.h"
#include "noded/host.h"
#include "noded/host/devices.h"

namespace sluice::node {
namespace {

auto LinkFacts(const Setup& setup) {
  std::vector<std::string> devices;
  for (const v1::GresShare& share : setup.devices) devices.push_back(share.SerializeAsString());
  const Settings& settings = setup.settings;
  std::vector<std::string> controllers;
  for (const ControllerHost& host : settings.controllers) controllers.push_back(host.address);
  return std::tuple(controllers, settings.slurmctld_port, settings.slurm_user,
                    settings.slurmctld_parameters.text(), setup.hardware.SerializeAsString(),
                    setup.node.hardware.SerializeAsString(), setup.node.gres_text, devices);
}

}  // namespace

Result<Setup> SetupOf(Config config, const std::string& name) {
  const std::optional<uint32_t> index = FindNode(config, name);
  if (!index) return Failure("{} has no node named {}", config.settings.path, name);

  Setup setup{.node = config.nodes[*index],
              .containment = ContainmentOf(config, name),
              .hardware = config.nodes[*index].hardware};
  Settings& settings = setup.settings = std::move(config.settings);
  for (std::string* each : {&settings.slurmd_spool_dir, &settings.slurmd_pid_file,
                            &settings.slurmd_log_file, &settings.tmp_fs}) {
    conf::ReplaceAll(*each, "%n", setup.node.name);
    conf::ReplaceAll(*each, "%h", setup.node.hostname);
  }
  ASSIGN_OR_RETURN(setup.health, HealthSchedule::From(settings, name));
  if (!settings.slurmd_parameters.Has("config_overrides")) {
    ASSIGN_OR_RETURN(setup.hardware, DetectHardware(settings));
  }
  setup.remarks = AutoDetect(setup.node);
  setup.devices = CountDevices(setup.node);
  return setup;
}

bool CallsForRegistration(const Setup& before, const Setup& after) {
  return LinkFacts(before) != LinkFacts(after);
}

}  // namespace sluice::node
