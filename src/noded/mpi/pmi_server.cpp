#include <algorithm>
#include <map>
#include <utility>

#include "common/base/strings.h"
#include "noded/mpi/pmi_wire.h"
#include "noded/mpi/server.h"

namespace sluice::mpi {
namespace {

using Pairs = decltype(PmiMessage::pairs);

// The first part keeps the names that tasks publish. A question to it is one of these, the name, a
// NUL and the port.
enum NameVerb : char { kPublish = 'P', kLookUp = 'L', kUnpublish = 'U' };

class PmiServer final : public Server {
 public:
  PmiServer(Mesh& mesh, TaskWriter write)
      : mesh_(mesh), write_(std::move(write)), tasks_(mesh.own().ranks_size()) {
    std::map<std::string_view, uint32_t> numbers;
    std::vector<uint32_t> hosts;
    for (const uint32_t part : mesh.parts_of_ranks()) {
      const std::string& node = mesh.world().parts(static_cast<int>(part)).node();
      hosts.push_back(numbers.try_emplace(node, numbers.size()).first->second);
    }
    job_attributes_ = {{"universeSize", fmt::to_string(mesh.size())}};
    // Without it, a library compares host names.
    if (std::string mapping = ProcessMapping(hosts); mapping.size() < kMaxPmiValue)
      values_["PMI_process_mapping"] = job_attributes_["PMI_process_mapping"] = std::move(mapping);
    mesh.set_responder([this](const std::string& question, const Mesh::Answer& answer) {
      answer(KeepName(question));
    });
  }

  Result<std::vector<std::string>> EnvironmentOf(size_t task) override {
    return std::vector{fmt::format("PMI_RANK={}", RankOf(task)),
                       fmt::format("PMI_SIZE={}", mesh_.size()),
                       "PMI_JOBID=" + mesh_.world().name()};
  }

  bool Receive(size_t task, std::string_view bytes) override {
    tasks_[task].input += bytes;
    for (Request request{task};;) {
      const Taken taken = TakePmiMessage(tasks_[task].version, tasks_[task].input, request.message);
      if (taken != Taken::kMessage) return taken == Taken::kIncomplete;
      if (!Serve(request)) return false;
    }
  }

 private:
  struct Task {
    PmiVersion version = PmiVersion::kOne;
    std::string input;
    // While the lines of a spawn request pass by: how many there are in its series, and which it
    // is.
    std::optional<std::pair<std::string, std::string>> spawning;
  };

  struct Request {
    size_t task = 0;
    PmiMessage message;
    // What the reply is called in PMI-1.
    std::string_view reply_name;
  };

  struct Command {
    std::string_view name;
    std::string_view name_in_one;
    std::string_view reply_in_one;
    void (PmiServer::*serve)(const Request&);
  };
  static const Command kCommands[];
  static const Command* FindCommand(PmiVersion version, std::string_view name);

  uint32_t RankOf(size_t task) const { return mesh_.own().ranks(static_cast<int>(task)); }
  bool IsTwo(const Request& request) const {
    return tasks_[request.task].version == PmiVersion::kTwo;
  }

  bool Serve(Request& request) {
    if (SkipsSpawn(request)) return true;
    const Command* command = FindCommand(tasks_[request.task].version, request.message["cmd"]);
    if (command != nullptr) {
      request.reply_name = command->reply_in_one;
      (this->*command->serve)(request);
    } else if (IsTwo(request)) {
      Reply(request, {{"errmsg", "not supported"}}, false);
    }
    return command != nullptr || IsTwo(request);
  }

  // New processes cannot be spawned. In PMI-1 the request has many lines, and one reply.
  bool SkipsSpawn(Request& request) {
    auto& spawning = tasks_[request.task].spawning;
    const PmiMessage& line = request.message;
    if (line["mcmd"] == "spawn") spawning.emplace();
    if (!spawning) return false;
    spawning->first += line["totspawns"];
    spawning->second += line["spawnssofar"];
    if (line["cmd"] != "endcmd") return true;
    request.reply_name = "spawn_result";
    if (spawning->first == spawning->second) Reply(request, {}, false);
    spawning.reset();
    return true;
  }

  void Reply(const Request& request, const Pairs& pairs, bool ok = true) {
    PmiMessage reply;
    reply.pairs.emplace_back("cmd", IsTwo(request) ? request.message["cmd"] + "-response"
                                                   : std::string(request.reply_name));
    if (const std::string& thread = request.message["thrid"]; !thread.empty())
      reply.pairs.emplace_back("thrid", thread);
    reply.pairs.emplace_back("rc", ok ? "0" : "-1");
    reply.pairs.insert(reply.pairs.end(), pairs.begin(), pairs.end());
    write_(request.task, FormatPmiMessage(tasks_[request.task].version, reply));
  }

  void ReplyWithValue(const Request& request, const std::map<std::string, std::string>& values) {
    const auto found = values.find(request.message["key"]);
    if (found == values.end()) {
      IsTwo(request) ? Reply(request, {{"found", "FALSE"}})
                     : Reply(request, {{"msg", "key_not_found"}, {"value", "unknown"}}, false);
    } else {
      IsTwo(request) ? Reply(request, {{"found", "TRUE"}, {"value", found->second}})
                     : Reply(request, {{"msg", "success"}, {"value", found->second}});
    }
  }

  void Init(const Request& request) {
    const bool two = request.message["pmi_version"] == "2";
    Reply(request, {{"pmi_version", two ? "2" : "1"}, {"pmi_subversion", two ? "0" : "1"}});
    if (two) tasks_[request.task].version = PmiVersion::kTwo;
  }

  void FullInit(const Request& request) {
    Reply(request, {{"pmi-version", "2"},
                    {"pmi-subversion", "0"},
                    {"rank", fmt::to_string(RankOf(request.task))},
                    {"size", fmt::to_string(mesh_.size())},
                    {"appnum", fmt::to_string(mesh_.own().component())},
                    {"debugged", "FALSE"},
                    {"pmiverbose", "FALSE"}});
  }

  void GetMaxes(const Request& request) {
    Reply(request, {{"kvsname_max", "256"},
                    {"keylen_max", "64"},
                    {"vallen_max", fmt::to_string(kMaxPmiValue)}});
  }
  void GetAppNumber(const Request& request) {
    Reply(request, {{"appnum", fmt::to_string(mesh_.own().component())}});
  }
  void GetSize(const Request& request) { Reply(request, {{"size", fmt::to_string(mesh_.size())}}); }
  void GetName(const Request& request) {
    Reply(request, {{IsTwo(request) ? "jobid" : "kvsname", mesh_.world().name()}});
  }
  void Finalize(const Request& request) { Reply(request, {}); }
  void Abort(const Request& request) {
    mesh_.Abort(ParseNumber<int>(request.message["exitcode"]).value_or(1));
  }

  void Put(const Request& request) {
    const std::string& key = request.message["key"];
    const std::string& value = request.message["value"];
    values_[key] = value;
    unshared_ += FormatPmiMessage(PmiVersion::kTwo, {{{"key", key}, {"value", value}}});
    Reply(request, {{"msg", "success"}});
  }
  void Get(const Request& request) { ReplyWithValue(request, values_); }

  void Fence(const Request& request) {
    at_fence_.push_back(request);
    if (at_fence_.size() < tasks_.size()) return;
    mesh_.Meet("fence", {}, std::exchange(unshared_, {}),
               [this, waiting = std::exchange(at_fence_, {})](const std::string& all) {
                 Learn(all);
                 for (const Request& each : waiting) Reply(each, {});
               });
  }

  // In pieces, since each message that is taken moves the rest of its buffer.
  void Learn(std::string_view all) {
    std::string buffer;
    for (PmiMessage entry; !all.empty(); all.remove_prefix(std::min(all.size(), kMaxPmiValue))) {
      buffer += all.substr(0, kMaxPmiValue);
      while (TakePmiMessage(PmiVersion::kTwo, buffer, entry) == Taken::kMessage)
        values_[entry["key"]] = entry["value"];
    }
  }

  void GetJobAttribute(const Request& request) { ReplyWithValue(request, job_attributes_); }

  void GetNodeAttribute(const Request& request) {
    const std::string& key = request.message["key"];
    if (EqualsIgnoringCase(request.message["wait"], "TRUE") && !node_attributes_.contains(key)) {
      awaiting_attribute_.emplace(key, request);
    } else {
      ReplyWithValue(request, node_attributes_);
    }
  }

  void PutNodeAttribute(const Request& request) {
    const std::string& key = request.message["key"];
    node_attributes_[key] = request.message["value"];
    Reply(request, {});
    while (const auto waiting = awaiting_attribute_.extract(key))
      ReplyWithValue(waiting.mapped(), node_attributes_);
  }

  template <NameVerb kVerb>
  void Name(const Request& request) {
    const std::string& name = request.message[IsTwo(request) ? "name" : "service"];
    mesh_.Ask(0, char{kVerb} + name + '\0' + request.message["port"],
              [this, request](const std::optional<std::string>& port) {
                Pairs pairs = {{"info", "ok"}, {"msg", port ? "success" : "refused"}};
                if (port && kVerb == kLookUp) pairs.emplace_back("port", *port);
                if (port && kVerb == kLookUp && IsTwo(request)) pairs.emplace_back("value", *port);
                Reply(request, pairs, port.has_value());
              });
  }

  std::optional<std::string> KeepName(std::string_view question) {
    if (question.empty()) return std::nullopt;
    const auto [name, port] = SplitOnce(question.substr(1), '\0');
    const auto found = names_.find(name);
    if ((found == names_.end()) != (question.front() == kPublish)) return std::nullopt;
    if (question.front() == kLookUp) return found->second;
    if (question.front() == kUnpublish) names_.erase(found);
    if (question.front() == kPublish) names_.emplace(name, port.value_or(""));
    return "";
  }

  Mesh& mesh_;
  TaskWriter write_;
  std::vector<Task> tasks_;
  std::map<std::string, std::string> values_;
  // What has been put since the last fence.
  std::string unshared_;
  std::vector<Request> at_fence_;
  std::map<std::string, std::string> job_attributes_;
  std::map<std::string, std::string> node_attributes_;
  std::multimap<std::string, Request> awaiting_attribute_;
  std::map<std::string, std::string, std::less<>> names_;
};

const PmiServer::Command PmiServer::kCommands[] = {
    {"", "init", "response_to_init", &PmiServer::Init},
    {"fullinit", "", "", &PmiServer::FullInit},
    {"", "get_maxes", "maxes", &PmiServer::GetMaxes},
    {"", "get_appnum", "appnum", &PmiServer::GetAppNumber},
    {"", "get_universe_size", "universe_size", &PmiServer::GetSize},
    {"job-getid", "get_my_kvsname", "my_kvsname", &PmiServer::GetName},
    {"kvs-put", "put", "put_result", &PmiServer::Put},
    {"kvs-get", "get", "get_result", &PmiServer::Get},
    {"kvs-fence", "barrier_in", "barrier_out", &PmiServer::Fence},
    {"info-getjobattr", "", "", &PmiServer::GetJobAttribute},
    {"info-getnodeattr", "", "", &PmiServer::GetNodeAttribute},
    {"info-putnodeattr", "", "", &PmiServer::PutNodeAttribute},
    {"name-publish", "publish_name", "publish_result", &PmiServer::Name<kPublish>},
    {"name-lookup", "lookup_name", "lookup_result", &PmiServer::Name<kLookUp>},
    {"name-unpublish", "unpublish_name", "unpublish_result", &PmiServer::Name<kUnpublish>},
    {"finalize", "finalize", "finalize_ack", &PmiServer::Finalize},
    {"abort", "abort", "", &PmiServer::Abort},
};

const PmiServer::Command* PmiServer::FindCommand(PmiVersion version, std::string_view name) {
  const auto* found = std::ranges::find(
      kCommands, name, version == PmiVersion::kTwo ? &Command::name : &Command::name_in_one);
  return name.empty() || found == std::end(kCommands) ? nullptr : found;
}

}  // namespace

std::unique_ptr<Server> MakePmiServer(Mesh& mesh, TaskWriter write) {
  return std::make_unique<PmiServer>(mesh, std::move(write));
}

}  // namespace sluice::mpi
