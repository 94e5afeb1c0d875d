// The configuration's files as the controller last read them, and the nodes that are not in them.
#pragma once

#include <map>
#include <string>

#include "ctld/core/state.h"
#include "sluice/v1/site_service.pb.h"

namespace sluice::rpc {

// Nodes come and go against these copies, so that doing so never puts a half-made edit in force.
class SiteConfig {
 public:
  using Texts = std::map<std::string, std::string>;
  // A NodeName line for each node, by name.
  using NodeLines = std::map<std::string, std::string>;

  explicit SiteConfig(std::string path) : path_(std::move(path)) {}

  // Any thread may call this. The files must load by themselves, as they will have to at a start.
  Result<Config> ReadFiles(Texts& texts) const;

  // The rest is for the core's thread, or for before its start.

  // Adds the nodes that the store has, if any.
  Result<Config> AddStoredNodes(Config config, NodeLines stored);

  Result<Config> Parse(const Texts& texts) const { return Parse(texts, lines_); }
  // Without the nodes of the store.
  Result<Config> ParseKept() const { return Parse(texts_, {}); }
  void Keep(Texts texts) { texts_ = std::move(texts); }

  // A node that has got its line in the files is theirs from then on.
  void ForgetConfiguredNodes(core::State& state);

  Result<v1::ConfigFiles> Files(const core::State& state) const;

  Status CreateNodes(core::State& state, const std::string& line);
  Status DeleteNodes(core::State& state, const std::string& hostlist);
  // Creates the node of `sluiced -Z`, or follows a change in its line. `peer` is its address.
  Status Join(core::State& state, const v1::Registration& registration, std::string_view peer);

 private:
  Result<Config> Parse(const Texts& texts, const NodeLines& lines) const;
  Status Change(core::State& state, NodeLines lines);

  const std::string path_;
  Texts texts_;
  NodeLines lines_;
};

}  // namespace sluice::rpc
