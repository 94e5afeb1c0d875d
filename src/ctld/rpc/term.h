#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ctld/rpc/backend.h"
#include "ctld/rpc/filtering.h"
#include "ctld/rpc/jwt.h"
#include "ctld/rpc/metrics_endpoint.h"
#include "ctld/rpc/station.h"

namespace sluice::rpc {

// All that runs while this controller leads. Nothing is carried from one term to the next but the
// store, so a change of leader takes the path of a restart.
class Term {
 public:
  struct Mandate {
    store::Store& store;
    // Of the signing key.
    std::string secret;
    uint64_t epoch = 0;
    // False once another controller may be leading.
    std::function<bool()> holds = [] { return true; };
    // The store is of no more use, and every request is refused. Called on the core's thread.
    std::function<void(Refusal)> on_broken;
  };

  // Loads the store.
  static Result<std::unique_ptr<Term>> Begin(Station& station, Config config, Mandate mandate);

  Term(Station& station, const Mandate& mandate, SigningKey signing_key, JwtKey jwt_key,
       std::unique_ptr<Engine> engine, const Settings& settings);
  // Returns when what has been asked so far is on disk.
  ~Term();

  Status OpenPort();

  Backend& backend() { return backend_; }

 private:
  Station& station_;
  const SigningKey signing_key_;
  const JwtKey jwt_key_;
  const std::unique_ptr<Engine> engine_;
  Filtering filtering_;
  Directory directory_;
  RateLimiter limiter_;
  Workers workers_;
  Workers background_;
  Backend backend_;
  MetricsEndpoint metrics_{backend_};
  std::unique_ptr<Server> server_;
};

}  // namespace sluice::rpc
