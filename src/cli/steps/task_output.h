// The tasks' output on its way to the command's own streams or files.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/steps/events.h"

namespace sluice::cli {

// Nothing here blocks: a thread waits for a slow reader. The descriptors are never made
// non-blocking, since other processes share them.
class TaskOutput {
 public:
  struct Options {
    int output = 1;
    int error = 2;
    // For the command's own words.
    int messages = 2;
    // How many digits a rank has in front of a line; 0 for no labels.
    size_t label_width = 0;
    // The terminal does not return its carriage by itself.
    bool raw = false;
  };

  explicit TaskOutput(const Options& options);
  ~TaskOutput();

  void Write(uint32_t rank, bool is_error, std::string data);
  // Ends a labelled line that the task has left open.
  void EndTask(uint32_t rank);
  // "PROGRAM: TEXT", after the output so far.
  void Say(std::string_view text);

  // Whether more should be read from the nodes.
  bool HasRoom() const;
  bool IsWritten() const;
  // From now on output is dropped where there is no room for it.
  void StopWaiting() { patient_ = false; }
  // The errno of a write of the tasks' output that has failed, or 0.
  int error() const;

  // Rings when one of the three above may have changed.
  Bell& bell() const { return *bell_; }

 private:
  struct Outlet;
  enum Use : uint8_t { kOutput, kError, kMessages };

  std::string Label(Outlet& outlet, uint32_t rank, std::string_view data) const;

  Options options_;
  std::shared_ptr<Bell> bell_ = std::make_shared<Bell>();
  // By Use. Descriptors of one file share an outlet, which keeps their order.
  std::array<std::shared_ptr<Outlet>, 3> outlets_;
  bool patient_ = true;
};

}  // namespace sluice::cli
