#include "common/tls/pump.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>

#include "common/base/tcp.h"
#include "common/tls/openssl.h"

namespace sluice::tls {
namespace {

constexpr Duration kTimeToAnswer{10};
constexpr int kRecordSize = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr int kRecordsPerTurn = 16;

}  // namespace

Pump::Pump(Fd outer, Fd inner, Session session, Duration patience)
    : outer_(std::move(outer)),
      inner_(std::move(inner)),
      session_(std::move(session)),
      patience_(patience),
      deadline_(Clock::now() + kTimeToAnswer) {
  WatchPeer(outer_.get(), patience);
}

Pump::~Pump() { Settle(Refusal(Error::kUnreachable).Hint("TLS: no answer came")); }

void Pump::Settle(Status outcome) {
  if (!std::exchange(is_settled_, true)) handshake_.set_value(std::move(outcome));
}

bool Pump::MustWait(int result) const {
  const int error = OPENSSL(SSL_get_error)(session_.get(), result);
  return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

Pump::Next Pump::ShakeHands() {
  if (char byte = 0; recv(inner(), &byte, 1, MSG_PEEK) == 0) return Next::kOver;
  const int result = OPENSSL(SSL_do_handshake)(session_.get());
  if (result == 1) {
    Settle({});
    return Next::kAgain;
  }
  if (MustWait(result)) return Next::kWait;
  if (const long verdict = OPENSSL(SSL_get_verify_result)(session_.get()); verdict != X509_V_OK) {
    Settle(Failure("TLS: the other side's certificate is not trusted: {}",
                   OPENSSL(X509_verify_cert_error_string)(verdict)));
  } else {
    const std::string reason = TakeOpenSslError();
    Settle(Refusal(Error::kUnreachable)
               .Hint("TLS: {}; does the other side have TLSType too?",
                     reason.empty() ? "the connection broke" : reason));
  }
  return Next::kOver;
}

Pump::Next Pump::Work() {
  // Those of another connection would be taken for this one's.
  OPENSSL(ERR_clear_error)();
  if (!is_settled_) return ShakeHands();
  for (int record = 0; record < kRecordsPerTurn; ++record) {
    const bool moved_inward = MoveInward();
    const bool moved_outward = MoveOutward();
    if (inward_ended_ && outward_ended_) return Next::kOver;
    if (!moved_inward && !moved_outward) return Next::kWait;
  }
  return Next::kAgain;
}

bool Pump::MoveInward() {
  if (inward_ended_) return false;
  char record[kRecordSize];
  std::string_view bytes = inward_;
  if (bytes.empty()) {
    const int count = OPENSSL(SSL_read)(session_.get(), record, sizeof record);
    if (count <= 0 && MustWait(count)) return false;
    if (count <= 0) {
      inward_ended_ = true;
      shutdown(inner(), SHUT_WR);
      // Only a peer that has said goodbye may still be listening.
      outward_ended_ |= OPENSSL(SSL_get_error)(session_.get(), count) != SSL_ERROR_ZERO_RETURN;
      return true;
    }
    bytes = {record, static_cast<size_t>(count)};
  }
  const ssize_t count = send(inner(), bytes.begin(), bytes.size(), MSG_NOSIGNAL);
  const bool is_full = count < 0 && errno == EAGAIN;
  // What nobody reads any more is dropped, since closing on unread bytes would lose those sent.
  if (!is_full) bytes.remove_prefix(count < 0 ? bytes.size() : count);
  std::string(bytes).swap(inward_);
  return !is_full;
}

bool Pump::MoveOutward() {
  if (outward_ended_) return false;
  char record[kRecordSize];
  std::string_view bytes = outward_;
  if (bytes.empty()) {
    const ssize_t count = recv(inner(), record, sizeof record, 0);
    if (count < 0 && errno == EAGAIN) return false;
    if (count <= 0) {
      OPENSSL(SSL_shutdown)(session_.get());
      EndOutward();
      return true;
    }
    bytes = {record, static_cast<size_t>(count)};
  }
  const int count =
      OPENSSL(SSL_write)(session_.get(), bytes.begin(), static_cast<int>(bytes.size()));
  const bool is_full = count <= 0 && MustWait(count);
  if (count <= 0 && !is_full) EndOutward();
  std::string(is_full ? bytes : "").swap(outward_);
  return !is_full;
}

void Pump::EndOutward() {
  OPENSSL(ERR_clear_error)();
  outward_ended_ = true;
  shutdown(outer(), SHUT_WR);
  shutdown(inner(), SHUT_RD);
  deadline_ = Clock::now() + kTimeToAnswer;
}

bool Pump::IsHopeless(Clock::time_point now) const {
  if (!is_settled_) return now > deadline_;
  int unacknowledged = 0;
  return PeerHasVanished(outer(), patience_) ||
         (outward_ended_ && now > deadline_ && ioctl(outer(), SIOCOUTQ, &unacknowledged) == 0 &&
          unacknowledged == 0);
}

}  // namespace sluice::tls
