#include "noded/cgroup/device_filter.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <vector>

#include "common/base/file.h"

namespace sluice::node::cgroup {
namespace {

enum Register : uint8_t { kVerdict, kRequest, kType, kMajor, kMinor };

bpf_insn Load(Register to, int16_t offset) {
  return {BPF_LDX | BPF_MEM | BPF_W, to, kRequest, offset, 0};
}

bpf_insn SkipUnless(Register what, uint32_t value, int16_t count) {
  return {BPF_JMP | BPF_JNE | BPF_K, what, 0, count, static_cast<int32_t>(value)};
}

void AddVerdict(bool allowed, std::vector<bpf_insn>& program) {
  program.push_back({BPF_ALU64 | BPF_MOV | BPF_K, kVerdict, 0, 0, allowed ? 1 : 0});
  program.push_back({BPF_JMP | BPF_EXIT, 0, 0, 0, 0});
}

std::vector<bpf_insn> Compile(const Devices& denied) {
  std::vector<bpf_insn> program = {Load(kType, offsetof(bpf_cgroup_dev_ctx, access_type)),
                                   // The upper half is the kind of access.
                                   {BPF_ALU | BPF_AND | BPF_K, kType, 0, 0, 0xffff},
                                   Load(kMajor, offsetof(bpf_cgroup_dev_ctx, major)),
                                   Load(kMinor, offsetof(bpf_cgroup_dev_ctx, minor))};
  for (const Allotment::Device& device : denied) {
    program.push_back(
        SkipUnless(kType, device.block() ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 4));
    program.push_back(SkipUnless(kMajor, device.major_number(), 3));
    program.push_back(SkipUnless(kMinor, device.minor_number(), 2));
    AddVerdict(false, program);
  }
  AddVerdict(true, program);
  return program;
}

int Bpf(bpf_cmd command, bpf_attr& request) {
  return static_cast<int>(syscall(SYS_bpf, command, &request, sizeof request));
}

}  // namespace

Status DenyDevices(const std::string& cgroup, const Devices& devices) {
  const std::vector<bpf_insn> code = Compile(devices);
  bpf_attr request;
  // The kernel refuses a request whose unused bytes are not zero.
  std::memset(&request, 0, sizeof request);
  request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  request.insn_cnt = code.size();
  request.insns = reinterpret_cast<uintptr_t>(code.data());
  request.license = reinterpret_cast<uintptr_t>("");
  const Fd program(Bpf(BPF_PROG_LOAD, request));
  if (!program.valid()) return SystemFailure("cannot load a device filter");

  const Fd folder(open(cgroup.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.valid()) return SystemFailure(cgroup);
  std::memset(&request, 0, sizeof request);
  request.target_fd = folder.get();
  request.attach_bpf_fd = program.get();
  request.attach_type = BPF_CGROUP_DEVICE;
  request.attach_flags = BPF_F_ALLOW_MULTI;
  return Bpf(BPF_PROG_ATTACH, request) == 0 ? Status()
                                            : SystemFailure("cannot attach a device filter");
}

}  // namespace sluice::node::cgroup
