// The methods of the Jobs service that only read, from the queue or from history.
#pragma once

#include "ctld/rpc/backend.h"

namespace sluice::rpc {

Status ServeList(Backend& backend, Request& request);
Status ServeHistory(Backend& backend, Request& request);
Status ServeGetScript(Backend& backend, Request& request);
Status ServeWait(Backend& backend, Request& request);

}  // namespace sluice::rpc
