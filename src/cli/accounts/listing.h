// The columns of `sacctmgr show`. Any of them may be asked of any entity, and is empty where it
// means nothing.
#pragma once

#include "cli/accounts/conditions.h"
#include "cli/accounts/session.h"
#include "sluice/v1/history_service.pb.h"

namespace sluice::cli::accounts {

// What the controller knows of a cluster: something of its own, and nothing of the others.
struct ClusterFacts {
  std::string host;
  uint16_t port = 0;
  Names nodes;
  google::protobuf::RepeatedPtrField<v1::Tres> tres;
};

// The records that one line is about.
struct Row {
  std::string cluster;
  std::string account;
  std::string user;
  // Of a QOS, a reservation, a TRES or a wckey.
  std::string name;
  std::optional<uint32_t> id;
  std::string type;
  std::string problem;

  const v1::Account* account_entry = nullptr;
  const v1::UserEntry* user_entry = nullptr;
  const v1::ClusterEntry* cluster_entry = nullptr;
  const ClusterFacts* facts = nullptr;
  const v1::Qos* qos = nullptr;
  const v1::JournalEntry* entry = nullptr;
  Place place{};
  // In a tree.
  size_t indent = 0;

  void Set(const Place& association);
};

class Listing {
 public:
  Listing(const Session& session, Entity entity) : session_(session), entity_(entity) {}

  // Reads the conditions, and fetches the accounts.
  Verdict Open(Words words);

  const Conditions& conditions() const { return conditions_; }
  const Ledger& ledger() const { return *ledger_; }
  // The users who coordinate anything.
  const std::vector<const v1::UserEntry*>& coordinators() const { return coordinators_; }

  // Prints the header, with these columns unless the conditions have a format.
  Verdict Begin(std::string_view usual_format);
  void Write(const Row& row) const;

 private:
  const Session& session_;
  Entity entity_;
  Conditions conditions_;
  std::optional<Ledger> ledger_;
  std::vector<const v1::UserEntry*> coordinators_;
  Grid grid_;
  std::vector<std::function<std::string(const Row&)>> cells_;
};

}  // namespace sluice::cli::accounts
