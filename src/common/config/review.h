// All that is wrong with a configuration, where loading it would stop at the first fault.
#pragma once

#include <string>
#include <vector>

#include "common/config/conf_reader.h"
#include "common/config/config.h"

namespace sluice::conf {

struct Finding {
  std::string file;
  // What the file as a whole lacks is put on its first line.
  int line = 1;
  std::string message;
  std::string fix;

  auto operator<=>(const Finding&) const = default;
};

// One KEY=VALUE, and where it stands.
struct Mention {
  std::string key;
  std::string value;
  std::string file;
  int line = 1;
  // The first word of its line.
  std::string line_key;
  std::string line_value;
  // False for gres.conf and the other files beside slurm.conf.
  bool in_main_file = false;
};

struct Review {
  // Without what the faulty lines would have added.
  Config config;
  // Of the lines that have no fault, in the order of reading.
  std::vector<Mention> mentions;
  // No daemon starts while there is an error. Both are in the order of files and lines.
  std::vector<Finding> errors;
  std::vector<Finding> warnings;

  // The last line that begins with `key`, or sets it for the whole cluster.
  Mention Find(std::string_view key) const;
  void Warn(const Mention& where, std::string message, std::string fix);
};

Review ReviewConfig(const Files& files, const std::string& path);

// Adds warnings for the users, groups, programs and devices that are named and not on this host.
void ReviewHost(Review& review);

// Adds warnings for what loads, and is unlikely to be what was meant. ReviewConfig calls it.
void ReviewIntent(Review& review);

}  // namespace sluice::conf
