#include "ctld/filter/submit_filter.h"

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <sys/stat.h>

#include "common/base/strings.h"
#include "common/daemon/log.h"
#include "common/notation/time.h"
#include "ctld/filter/fields.h"
#include "ctld/filter/verdicts.h"

namespace sluice::filter {
namespace {

using Clock = std::chrono::steady_clock;

// Less than MessageTimeout, so that the user hears why.
constexpr Duration kTimeLimit{5};
constexpr int kInstructionsBetweenLooks = 100'000;
constexpr size_t kMaxMessages = 100;
constexpr size_t kMaxMessageSize = 4096;

// Is called with the table `slurm` and the functions below.
constexpr const char* kPrelude = R"(
local slurm, log, tell, fetch = ...
for name, level in pairs{log_error = 3, log_info = 1, log_verbose = 0, log_debug = 0,
                         log_debug2 = 0, log_debug3 = 0, log_debug4 = 0} do
  slurm[name] = function(...) log(level, string.format(...)) end
end
slurm.log = function(level, text) log(level > 0 and 0 or 1, text) end
slurm.error = function(text) log(3, text) end
slurm.user_msg = tell
slurm.log_user = function(...) tell(string.format(...)) end
setmetatable(slurm, {__index = function(_, name)
  slurm[name] = fetch(name)
  return rawget(slurm, name)
end})
os.exit = function() error("os.exit would end the controller") end
_G.slurm = slurm
)";

const Record& Constants() {
  static const Record constants = {{"SUCCESS", 0},
                                   {"NO_VAL", kNoVal},
                                   {"NO_VAL8", 0xfe},
                                   {"NO_VAL16", kNoVal16},
                                   {"NO_VAL64", kNoVal64},
                                   {"INFINITE", kInfinite},
                                   {"INFINITE64", INT64_MAX},
                                   {"MEM_PER_CPU", kMemPerCpu},
                                   {"KILL_INV_DEP", 1},
                                   {"NICE_OFFSET", kNiceOffset},
                                   {"NO_KILL_INV_DEP", 2},
                                   {"SPREAD_JOB", 256},
                                   {"USE_MIN_NODES", 512},
                                   {"JOB_SHARED_NONE", 0},
                                   {"JOB_SHARED_OK", 1},
                                   {"JOB_SHARED_USER", 2},
                                   {"JOB_SHARED_MCS", 3},
                                   {"SHARED_FORCE", 0x8000},
                                   {"GRES_ENFORCE_BIND", 16},
                                   {"GRES_DISABLE_BIND", 0x80000},
                                   {"MAIL_JOB_BEGIN", 1},
                                   {"MAIL_JOB_END", 2},
                                   {"MAIL_JOB_FAIL", 4},
                                   {"MAIL_JOB_REQUEUE", 8},
                                   {"MAIL_JOB_TIME100", 16},
                                   {"MAIL_JOB_TIME90", 32},
                                   {"MAIL_JOB_TIME80", 64},
                                   {"MAIL_JOB_TIME50", 128},
                                   {"MAIL_JOB_STAGE_OUT", 256},
                                   {"MAIL_INVALID_DEPEND", 1024}};
  return constants;
}

void Push(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.begin(), text.size());
}

void Push(lua_State* lua, const Record& record) {
  lua_createtable(lua, 0, static_cast<int>(record.size()));
  for (const auto& [name, value] : record) {
    if (const auto* whole = std::get_if<int64_t>(&value)) lua_pushinteger(lua, *whole);
    if (const auto* real = std::get_if<double>(&value)) lua_pushnumber(lua, *real);
    if (const auto* text = std::get_if<std::string>(&value)) Push(lua, *text);
    if (!std::holds_alternative<std::monostate>(value)) lua_setfield(lua, -2, name.c_str());
  }
}

template <typename Items, typename NameOf>
void PushByName(lua_State* lua, const Items& items, NameOf name_of) {
  lua_newtable(lua);
  for (const auto& item : items) {
    Push(lua, RecordOf(item));
    lua_setfield(lua, -2, name_of(item).c_str());
  }
}

std::string TextAt(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = luaL_tolstring(lua, index, &size);
  std::string copy(text, size);
  lua_pop(lua, 1);
  return copy;
}

// Tables and functions within it are left out.
Record RecordAt(lua_State* lua, int index) {
  Record record;
  index = lua_absindex(lua, index);
  for (lua_pushnil(lua); lua_next(lua, index) != 0; lua_pop(lua, 1)) {
    const int type = lua_type(lua, -1);
    if (type == LUA_TSTRING) record[TextAt(lua, -2)] = TextAt(lua, -1);
    if (type == LUA_TBOOLEAN) record[TextAt(lua, -2)] = int64_t{lua_toboolean(lua, -1)};
    if (type != LUA_TNUMBER) continue;
    record[TextAt(lua, -2)] = lua_isinteger(lua, -1) != 0 ? Value(int64_t{lua_tointeger(lua, -1)})
                                                          : Value(lua_tonumber(lua, -1));
  }
  return record;
}

Record VariablesOf(std::string_view block) {
  Record variables;
  for (const std::string_view entry : Split(block, '\0')) {
    if (const auto [name, value] = SplitOnce(entry, '='); value)
      variables.emplace(name, std::string(*value));
  }
  return variables;
}

std::string BlockOf(const Record& variables) {
  std::string block;
  for (const auto& [name, value] : variables) {
    block += name + "=";
    if (const auto* whole = std::get_if<int64_t>(&value)) block += fmt::to_string(*whole);
    if (const auto* real = std::get_if<double>(&value)) block += fmt::to_string(*real);
    if (const auto* text = std::get_if<std::string>(&value)) block += *text;
    block += '\0';
  }
  return block;
}

std::string VersionOf(const std::string& path) {
  struct stat file {};
  stat(path.c_str(), &file);
  return fmt::format("{} {} {}.{}", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

Refusal RefusalFor(int64_t number) {
  const auto* verdict = std::ranges::find(kVerdicts, number, &Verdict::number);
  if (verdict == std::end(kVerdicts))
    return {Error::kJobSubmitRefused, fmt::format("Unknown error {}", number)};
  return verdict->message.empty() ? Refusal(verdict->error)
                                  : Refusal(verdict->error, std::string(verdict->message));
}

}  // namespace

class SubmitFilter::Script {
 public:
  Script() { *static_cast<Script**>(lua_getextraspace(lua_.get())) = this; }

  Status Load(const std::string& path) {
    return Protected([&](lua_State* lua) {
      luaL_openlibs(lua);
      luaL_loadstring(lua, kPrelude);
      Record slurm = Constants();
      for (const Verdict& verdict : kVerdicts) slurm[verdict.name] = verdict.number;
      Push(lua, slurm);
      lua_pushcfunction(lua, &Minutes);
      lua_setfield(lua, -2, "time_str2mins");
      for (const lua_CFunction function : {&Log, &Tell, &Fetch}) lua_pushcfunction(lua, function);
      lua_call(lua, 4, 0);
      if (luaL_loadfilex(lua, path.c_str(), "t") != LUA_OK) lua_error(lua);
      lua_call(lua, 0, 0);
      for (const char* name : {"slurm_job_submit", "slurm_job_modify"}) {
        if (lua_getglobal(lua, name) != LUA_TFUNCTION)
          luaL_error(lua, "%s defines no function %s", path.c_str(), name);
      }
    });
  }

  // What the function returns.
  Result<int64_t> Call(const Surroundings& around, const v1::Job* job, Description& description) {
    around_ = &around;
    int64_t verdict = 0;
    const Status called = Protected([&](lua_State* lua) {
      Forget(lua);
      const Record fields = job != nullptr ? RecordOf(description, *job) : RecordOf(description);
      const Record variables = VariablesOf(description.script.environment());
      PushDescription(lua, fields, variables, description.spec);
      lua_getglobal(lua, job != nullptr ? "slurm_job_modify" : "slurm_job_submit");
      lua_pushvalue(lua, 1);
      if (job != nullptr) Push(lua, RecordOf(*job));
      PushByName(lua, around.partitions, [](const auto& one) { return one.spec().name(); });
      lua_pushinteger(lua, around.uid);
      lua_call(lua, job != nullptr ? 4 : 3, 1);
      // As in Slurm, a function that returns no number has accepted.
      verdict = lua_tointeger(lua, -1);
      if (verdict == 0) TakeChanges(lua, fields, variables, description);
    });
    around_ = nullptr;
    RETURN_IF_REFUSED(called);
    return verdict;
  }

  std::vector<std::string> TakeMessages() { return std::exchange(messages_, {}); }

 private:
  static Script& Of(lua_State* lua) { return **static_cast<Script**>(lua_getextraspace(lua)); }

  static int Log(lua_State* lua) {
    log::Write(static_cast<log::Level>(lua_tointeger(lua, 1)), "lua: " + TextAt(lua, 2));
    return 0;
  }

  static int Tell(lua_State* lua) {
    const std::string text = TextAt(lua, 1);
    for (const std::string_view line : Split(text, '\n')) {
      if (Of(lua).messages_.size() < kMaxMessages)
        Of(lua).messages_.emplace_back(line.substr(0, kMaxMessageSize));
    }
    return 0;
  }

  static int Minutes(lua_State* lua) {
    lua_pushinteger(lua, ParseMinutes(TextAt(lua, 1)).value_or(kNoVal));
    return 1;
  }

  // The members of `slurm` that are made when they are first read in a call.
  static int Fetch(lua_State* lua) {
    const std::string name = TextAt(lua, 1);
    const Surroundings nothing;
    const Surroundings& around = Of(lua).around_ != nullptr ? *Of(lua).around_ : nothing;
    if (name == "CLUSTER_NAME") {
      Push(lua, around.cluster);
    } else if (name == "reservations") {
      PushByName(lua, around.reservations, [](const auto& one) { return one.name(); });
    } else if (name == "jobs") {
      PushByName(lua, around.list_jobs ? around.list_jobs() : std::vector<v1::Job>(),
                 [](const auto& one) { return fmt::to_string(one.id()); });
    } else if (name.starts_with("ESLURM_")) {
      // Returning nil for it would accept the job that the script means to refuse.
      lua_pushinteger(lua, -1);
    } else {
      lua_pushnil(lua);
    }
    return 1;
  }

  static void Forget(lua_State* lua) {
    lua_getglobal(lua, "slurm");
    for (const char* name : {"CLUSTER_NAME", "reservations", "jobs"}) {
      lua_pushnil(lua);
      lua_setfield(lua, -2, name);
    }
    lua_pop(lua, 1);
  }

  static void PushDescription(lua_State* lua, const Record& fields, const Record& variables,
                              const v1::JobSpec& spec) {
    Push(lua, fields);
    Push(lua, variables);
    lua_setfield(lua, -2, "environment");
    if (spec.command().empty()) return;
    lua_newtable(lua);
    for (int i = 0; i <= spec.arguments_size(); ++i) {
      Push(lua, i == 0 ? spec.command() : spec.arguments(i - 1));
      lua_seti(lua, -2, i);
    }
    lua_setfield(lua, -2, "argv");
  }

  // job_desc is at the bottom of the stack.
  static void TakeChanges(lua_State* lua, const Record& fields, const Record& variables,
                          Description& description) {
    Record now = RecordAt(lua, 1);
    for (const auto& [name, value] : fields) now.try_emplace(name);
    for (const auto& [name, value] : now) {
      const auto old = fields.find(name);
      if (old != fields.end() && old->second == value) continue;
      const Status set = SetField(name, value, description);
      if (set.ok()) continue;
      // Slurm, too, goes on past a field that it does not know.
      if (old != fields.end())
        luaL_error(lua, "job_desc.%s: %s", name.c_str(), set.refusal().message().c_str());
      log::Error("job_submit.lua sets job_desc.{}, which Sluice does not have", name);
    }
    if (lua_getfield(lua, 1, "environment") != LUA_TTABLE) return;
    if (const Record changed = RecordAt(lua, -1); changed != variables)
      description.script.set_environment(BlockOf(changed));
  }

  Status Protected(std::function<void(lua_State*)> work) {
    lua_State* lua = lua_.get();
    work_ = std::move(work);
    deadline_ = Clock::now() + kTimeLimit;
    lua_sethook(lua, &WatchTime, LUA_MASKCOUNT, kInstructionsBetweenLooks);
    lua_settop(lua, 0);
    lua_pushcfunction(lua, [](lua_State* inner) {
      Of(inner).work_(inner);
      return 0;
    });
    if (lua_pcall(lua, 0, 0, 0) == LUA_OK) return {};
    const char* message = lua_tostring(lua, -1);
    return Failure("{}", message != nullptr ? message : "an error without a message");
  }

  static void WatchTime(lua_State* lua, lua_Debug* /*where*/) {
    if (Clock::now() < Of(lua).deadline_) return;
    // From now on at every instruction, so that a pcall in a loop cannot go on catching it.
    lua_sethook(lua, &WatchTime, LUA_MASKCOUNT, 1);
    luaL_error(lua, "it has run for more than %d seconds", static_cast<int>(kTimeLimit.count()));
  }

  const Surroundings* around_ = nullptr;
  std::function<void(lua_State*)> work_;
  Clock::time_point deadline_;
  std::vector<std::string> messages_;
  std::unique_ptr<lua_State, decltype(&lua_close)> lua_{luaL_newstate(), &lua_close};
};

SubmitFilter::SubmitFilter(std::string path) : path_(std::move(path)) {}
SubmitFilter::~SubmitFilter() = default;

Status SubmitFilter::Load() {
  version_ = VersionOf(path_);
  auto script = std::make_unique<Script>();
  if (const Status loaded = script->Load(path_); !loaded.ok()) {
    return Refusal(Error::kInvalidConfig, "JobSubmitPlugins=lua: " + loaded.refusal().message());
  }
  script->TakeMessages();
  script_ = std::move(script);
  return {};
}

Status SubmitFilter::Call(const Surroundings& around, const v1::Job* job, Description& description,
                          std::vector<std::string>& messages) {
  if (VersionOf(path_) != version_) {
    const Status loaded = Load();
    if (!loaded.ok())
      log::Error("{}{}", loaded.refusal().ToString(), script_ ? "; the former script stays" : "");
  }
  const Result<int64_t> verdict =
      script_ ? script_->Call(around, job, description) : Failure("it has never loaded");
  if (script_) std::ranges::move(script_->TakeMessages(), std::back_inserter(messages));
  if (verdict.ok() && *verdict == 0) return {};
  if (!verdict.ok()) log::Error("{} has failed: {}", path_, verdict.refusal().message());
  Refusal refusal = verdict.ok() ? RefusalFor(*verdict)
                                 : Refusal(Error::kJobSubmitRefused)
                                       .Hint(
                                           "the site's job_submit.lua has failed; the "
                                           "controller's log says how");
  for (std::string& message : std::exchange(messages, {}))
    refusal = std::move(refusal).Cause(std::move(message));
  return refusal;
}

Status SubmitFilter::Submit(const Surroundings& around, Description& job,
                            std::vector<std::string>& messages) {
  return Call(around, nullptr, job, messages);
}

Status SubmitFilter::Modify(const Surroundings& around, const v1::Job& job, Description& changes,
                            std::vector<std::string>& messages) {
  return Call(around, &job, changes, messages);
}

}  // namespace sluice::filter
