#include "ctld/accounts/revision.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <set>

#include "common/base/strings.h"

namespace sluice::accounts {
namespace {

template <typename Record>
using Records = google::protobuf::RepeatedPtrField<Record>;

// A record that is replaced keeps its id, and so does one that is removed and put under another
// key. A new one gets the next. Returns the keys touched.
template <typename Record>
std::set<std::string> Apply(const Records<Record>& remove, const Records<Record>& put,
                            Records<Record>& records, uint32_t* last_id = nullptr) {
  std::set<std::string> touched;
  if (remove.empty() && put.empty()) return touched;
  for (const Record& record : remove) touched.insert(KeyOf(record));
  std::unordered_map<std::string, Record*> places;
  for (Record& record : records) places[KeyOf(record)] = &record;
  std::set<std::string> gone = touched;
  std::set<uint32_t> freed;
  if constexpr (requires(Record record) { record.id(); }) {
    for (const Record& record : put) gone.erase(KeyOf(record));
    for (const std::string& key : gone) {
      if (places.contains(key)) freed.insert(places[key]->id());
    }
  }
  for (const Record& record : put) {
    Record*& place = places[*touched.insert(KeyOf(record)).first];
    gone.erase(KeyOf(record));
    if (place == nullptr) place = records.Add();
    if constexpr (requires { record.id(); }) {
      const uint32_t id = place->id() != 0               ? place->id()
                          : freed.erase(record.id()) > 0 ? record.id()
                                                         : ++*last_id;
      *place = record;
      place->set_id(id);
    } else {
      *place = record;
    }
  }
  if (gone.empty()) return touched;
  const auto kept = std::partition(records.pointer_begin(), records.pointer_end(),
                                   [&](const Record* one) { return !gone.contains(KeyOf(*one)); });
  const auto count = static_cast<int>(kept - records.pointer_begin());
  records.DeleteSubrange(count, records.size() - count);
  return touched;
}

template <typename Record>
std::vector<Difference<Record>> Compare(const std::set<std::string>& touched,
                                        const Records<Record>& before,
                                        const Records<Record>& after) {
  std::vector<Difference<Record>> differences;
  if (touched.empty()) return differences;
  std::map<std::string, Difference<Record>> pairs;
  for (const Record& record : before) {
    if (const auto& key = KeyOf(record); touched.contains(key)) pairs[key].before = &record;
  }
  for (const Record& record : after) {
    if (const auto& key = KeyOf(record); touched.contains(key)) pairs[key].after = &record;
  }
  for (const auto& [key, pair] : pairs) {
    if (pair.before == nullptr || pair.after == nullptr ||
        StoredForm(*pair.before) != StoredForm(*pair.after)) {
      differences.push_back(pair);
    }
  }
  return differences;
}

template <typename Record>
void AddSummary(std::string_view plural, const std::vector<Difference<Record>>& differences,
                std::vector<v1::Transaction>& log) {
  std::map<std::string_view, std::vector<std::string>> names;
  for (const Difference<Record>& one : differences) {
    auto& list = names[one.before == nullptr ? "Add" : one.after == nullptr ? "Remove" : "Modify"];
    if constexpr (std::is_same_v<Record, v1::Association>) {
      list.push_back(Label(one.either()));
    } else {
      list.push_back(one.either().name());
    }
  }
  for (const auto& [verb, list] : names) {
    log.emplace_back().set_action(fmt::format("{} {}", verb, plural));
    log.back().set_where(Join(list));
  }
}

}  // namespace

Result<Revision> Revise(std::shared_ptr<const Book> book, LastIds last_ids,
                        const v1::AccountRecords& remove, const v1::AccountRecords& put) {
  v1::AccountRecords next = book->records();
  const auto clusters = Apply(remove.clusters(), put.clusters(), *next.mutable_clusters());
  const auto accounts = Apply(remove.accounts(), put.accounts(), *next.mutable_accounts());
  const auto users = Apply(remove.users(), put.users(), *next.mutable_users());
  const auto associations = Apply(remove.associations(), put.associations(),
                                  *next.mutable_associations(), &last_ids.association);
  const auto qos = Apply(remove.qos(), put.qos(), *next.mutable_qos(), &last_ids.qos);

  Revision revision{.before = std::move(book), .last_ids = last_ids};
  ASSIGN_OR_RETURN(revision.after, Book::Create(std::move(next), revision.before->cluster()));
  const v1::AccountRecords& before = revision.before->records();
  const v1::AccountRecords& after = revision.after->records();
  revision.clusters = Compare(clusters, before.clusters(), after.clusters());
  revision.accounts = Compare(accounts, before.accounts(), after.accounts());
  revision.users = Compare(users, before.users(), after.users());
  revision.associations = Compare(associations, before.associations(), after.associations());
  revision.qos = Compare(qos, before.qos(), after.qos());
  return revision;
}

std::vector<v1::Transaction> Summarize(const Revision& revision) {
  std::vector<v1::Transaction> log;
  AddSummary("Clusters", revision.clusters, log);
  AddSummary("Accounts", revision.accounts, log);
  AddSummary("Users", revision.users, log);
  AddSummary("Associations", revision.associations, log);
  AddSummary("QOS", revision.qos, log);
  return log;
}

std::string StoredForm(const google::protobuf::MessageLite& record) {
  std::string bytes;
  google::protobuf::io::StringOutputStream sink(&bytes);
  google::protobuf::io::CodedOutputStream stream(&sink);
  stream.SetSerializationDeterministic(true);
  record.SerializeToCodedStream(&stream);
  stream.Trim();
  return bytes;
}

std::string StoredForm(const v1::Association& association) {
  v1::Association own = association;
  own.clear_effective();
  if (own.rules().ByteSizeLong() == 0) own.clear_rules();
  return own.SerializeAsString();
}

}  // namespace sluice::accounts
