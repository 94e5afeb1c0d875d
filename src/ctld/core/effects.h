// What the core asks of the world, and what it is started from.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "ctld/core/job.h"
#include "sluice/v1/event_service.pb.h"
#include "sluice/v1/history_service.pb.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::core {

// The records other than jobs. The numbers are stored.
enum class RecordKind : uint8_t {
  kNode = 1,
  kPartitions = 2,
  kUser = 3,
  kReservation = 4,
  kCounter = 5,
  kCluster = 6,
  kAccount = 7,
  kUserEntry = 8,
  kAssociation = 9,
  kQos = 10,
  kUsage = 11,
  kUsageClock = 12,
  kTrigger = 13,
  kDynamicNode = 14,
};
using RecordKey = std::pair<RecordKind, std::string>;

// Left in a store that was restored from a backup, until the core has dealt with that.
inline const RecordKey kRestoredMark{RecordKind::kCounter, "restored"};

// Which job a request id has made.
struct Receipt {
  std::string key;
  JobId job{};
  Time time;
};

// A receipt is kept this long, which outlasts any command's retries.
inline constexpr Duration kReceiptLife = Minutes{15};

// From `time` on, `entry` takes the place of what the journal has said of `subject`; an entry
// without content only ends that. An entry without a subject is simply added.
struct JournalChange {
  std::string subject;
  Time time;
  v1::JournalEntry entry;
};

struct EndedStep {
  JobId job{};
  uint32_t attempt = 0;
  v1::Step step;
};

// To be stored in one transaction.
struct Changes {
  // Attempts that a requeue has closed, and then the jobs as they are now.
  std::vector<JobRecord> past_attempts;
  std::vector<JobRecord> jobs;
  std::vector<EndedStep> steps;
  // Scripts and environments, by their hash.
  std::map<std::string, std::string> blobs;
  // A record without a value is deleted.
  std::map<RecordKey, std::optional<std::string>> records;
  std::vector<Receipt> receipts;
  std::vector<JournalChange> journal;
  // Without their cursors. They are numbered one by one, up to `last_event`.
  v1::JobEventPage events;
  uint64_t last_event = 0;
  // Asks that some of the history from before this time be deleted.
  Time purge_before;

  bool empty() const { return jobs.empty() && records.empty() && journal.empty(); }
};

struct Order {
  std::string node;
  v1::NodeOrder message;
  // What a Launch is to carry. The nodes of a job share it, since it grows with their number.
  std::shared_ptr<const v1::Job> job;
  // In a Launch to the batch host, the script is left to be read from the store.
  std::string script_hash;
  std::string environment_hash;
};

struct Mail {
  std::string subject;
  std::string address;
  std::vector<std::string> environment;
};

// One of the site's programs, to be run by the controller.
struct Errand {
  // After a kProlog, ControllerPrologEnded is to be called. A kRecord is no program: `text` is to
  // be added to the file `programs[0]`.
  enum class Kind : uint8_t { kProlog, kEpilog, kCompletion, kRecord, kTrigger };

  Kind kind = Kind::kTrigger;
  // In turn, until one fails. Of prologs and epilogs these are shell patterns.
  std::vector<std::string> programs;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string text;
  // 0 is no limit.
  Duration timeout{0};
  JobId job{};
  uint32_t attempt = 0;
};

struct LogLine {
  bool is_warning = false;
  std::string text;
};

// Nothing here may be acted on before `changes` are on disk.
struct Effects {
  Changes changes;
  std::vector<Order> orders;
  std::vector<Mail> mails;
  std::vector<Errand> errands;
  std::vector<LogLine> log;
  // The jobs and whole arrays that are now done.
  std::vector<std::pair<JobId, Fate>> finished;
  // It is time to try the connections that have been quiet.
  bool pinged = false;
};

// What the store holds of the present.
struct Snapshot {
  std::string store_id;
  JobId last_job{};
  uint64_t last_event = 0;
  // In order of id.
  std::deque<JobRecord> jobs;
  // Of each array among `jobs`, over all its tasks that are done.
  std::map<JobId, Fate> arrays;
  std::map<RecordKey, std::string> records;
  // Oldest first.
  std::vector<Receipt> receipts;
};

}  // namespace sluice::core
