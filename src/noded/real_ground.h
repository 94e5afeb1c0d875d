#pragma once

#include <memory>

#include "noded/custody/ground.h"
#include "noded/event_loop.h"
#include "noded/nursery.h"

namespace sluice::node {

// The spool on disk, and shepherds that are processes.
std::unique_ptr<Ground> RealGround(EventLoop& loop, const Spool& spool, Nursery& nursery);

}  // namespace sluice::node
