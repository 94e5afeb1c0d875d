#include "common/config/misplaced_keys.h"

#include <fnmatch.h>

#include "common/base/strings.h"

namespace sluice::conf {
namespace {

struct Home {
  // Shell patterns in lower case.
  std::string_view keys;
  // {} stands for the word.
  std::string_view fix;
};

constexpr Home kHomes[] = {
    {"bf_*,sched_*,batch_sched_delay,default_queue_depth,partition_job_depth,max_rpc_cnt,"
     "max_sched_time,max_switch_wait,max_array_tasks,max_script_size,max_submit_line_size,"
     "requeue_delay,reserve_depth,backfill_order,defer,defer_batch,enable_user_top,"
     "nohold_on_prolog_fail,pack_serial_at_end,assoc_limit_stop",
     "it is a word of SchedulerParameters: write SchedulerParameters={}, with commas and no blanks "
     "between the words"},
    {"enable_configless,node_reg_mem_percent,purge_after_days,idle_on_node_suspend,cloud_dns",
     "it is a word of SlurmctldParameters: write SlurmctldParameters={}"},
    {"config_overrides,no_cgroups,stray_*,max_job_processes,sign_socket_dir,*_as_socket",
     "it is a word of SlurmdParameters: write SlurmdParameters={}"},
    {"kill_invalid_depend,max_depend_depth",
     "it is a word of DependencyParameters: write DependencyParameters={}"},
    {"constrain*,cgroup*,allowedramspace,allowedswapspace,maxrampercent,maxswappercent,minramspace",
     "move {} to cgroup.conf"},
    {"autodetect,name,file", "move the line with {} to gres.conf"},
    {"switchname", "move the line with {} to topology.conf"},
    {"basepath,autobasepath", "move {} to job_container.conf"},
    {"dbd*,storage*,purge*after,archive*",
     "{} is from slurmdbd.conf, and Sluice has no slurmdbd: remove it"},
    {"uptime", "`slurmd -C` prints {} after a node's line, but it is no setting: remove it"},
    {"cpus,boards,sockets,socketsperboard,corespersocket,threadspercore,realmemory,gres,feature,"
     "features,weight,tmpdisk,nodeaddr,nodehostname",
     "{} belongs on a NodeName line: join the lines, or end the one before with \\"},
    {"nodes,default,maxtime,defaulttime,maxnodes,oversubscribe,prioritytier,allowgroups,"
     "allowaccounts,allowqos,tresbillingweights",
     "{} belongs on a PartitionName line: join the lines, or end the one before with \\"},
    {"state", "{} belongs on a NodeName or PartitionName line: join the lines"},
};

}  // namespace

Status RefuseMisplaced(const Word& word) {
  const std::string key = ToLower(word.key);
  for (const Home& home : kHomes) {
    for (const std::string_view pattern : SplitList(home.keys)) {
      if (fnmatch(std::string(pattern).c_str(), key.c_str(), 0) != 0) continue;
      const std::string text =
          word.value.empty() ? std::string(word.key) : fmt::format("{}={}", word.key, word.value);
      return Invalid("unknown key \"{}\"", word.key).Hint(fmt::runtime(home.fix), text);
    }
  }
  return {};
}

}  // namespace sluice::conf
