#include "tests/simulation/daemon.h"

namespace sluice::simulation {

using namespace std::chrono_literals;

Daemon::Daemon(World& world, Machine& machine, const std::string& epoch_file, Dial dial)
    : world_(world),
      machine_(machine),
      dial_(std::move(dial)),
      guard_(epoch_file),
      custody_(machine, {std::bind_front(&Daemon::Report, this), [](const auto&) {}, [] {}}) {
  Connect();
}

Daemon::~Daemon() {
  HangUp();
  machine_.ForgetDaemon();
}

void Daemon::BreakLink(Span notice_within) {
  if (stream_) stream_->Break(notice_within);
}

void Daemon::HangUp() {
  if (!stream_) return;
  stream_->node = {};
  std::exchange(stream_, {})->Break(world_.OneIn(3) ? 20s : 50ms);
}

void Daemon::Connect() {
  HangUp();
  machine_.After(world_.UpTo(2s), [this] {
    stream_ = dial_();
    if (!stream_) return Connect();
    stream_->node = {std::bind_front(&Daemon::Obey, this), [this] { Connect(); }};
    v1::NodeMessage message;
    v1::Registration& registration = *message.mutable_registration();
    registration.set_node(machine_.name());
    registration.set_incarnation(machine_.incarnation());
    registration.mutable_host()->set_boot_time(machine_.boot_time());
    registration.mutable_host()->set_daemon_start_time(start_time_);
    v1::Hardware& hardware = *registration.mutable_hardware();
    hardware.set_cpus(kCpusPerNode);
    hardware.set_boards(1);
    hardware.set_sockets(kCpusPerNode);
    hardware.set_cores_per_socket(1);
    hardware.set_threads_per_core(1);
    hardware.set_memory(kMemoryPerNode);
    for (v1::AttemptReport& report : custody_.Reports())
      *registration.add_attempts() = std::move(report);
    stream_->Send(message);
  });
}

void Daemon::Obey(const v1::NodeOrder& order) {
  if (!world_.Has(Bug::kEpochNotChecked) && !guard_.Admit(order).ok()) {
    ++world_.tally["deposed order"];
    return Connect();
  }
  if (order.has_welcome()) store_id_ = order.welcome().store_id();
  if (order.has_ping()) {
    v1::NodeMessage message;
    message.mutable_load();
    stream_->Send(message);
  }
  if (!order.has_attempt()) return;
  const node::AttemptKey key{order.attempt().job_id(), order.attempt().number(), store_id_};
  world_.Note(fmt::format("{} gets order {} for job {}.{} from controller {}", machine_.name(),
                          static_cast<int>(order.kind_case()), key.job_id, key.number,
                          order.epoch()));
  if (!custody_.Obey(key, order)) return;
  // Looking up the owner takes its time.
  machine_.After(
      world_.UpTo(world_.Mishap(10) ? 5s : 5ms),
      [this, key, plan = machine_.PlanFor(key, order.launch())] { custody_.Start(key, plan); });
}

void Daemon::Report(const v1::AttemptReport& report) {
  world_.Note(fmt::format("{} reports phase {} and fault {} of job {}.{}", machine_.name(),
                          static_cast<int>(report.phase()), static_cast<int>(report.fault()),
                          report.attempt().job_id(), report.attempt().number()));
  v1::NodeMessage message;
  *message.mutable_report() = report;
  if (stream_) stream_->Send(message);
  if (world_.Has(Bug::kForgetsBeforeCommit) && report.phase() == report.PHASE_CLEAN) {
    machine_.After(1ms, [this, report] {
      v1::NodeOrder order;
      order.mutable_forget();
      custody_.Obey({report.attempt().job_id(), report.attempt().number(), report.store_id()},
                    order);
    });
  }
}

}  // namespace sluice::simulation
