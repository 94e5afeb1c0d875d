#include "ctld/store/postgres.h"

#include <endian.h>
#include <poll.h>

#include <algorithm>
#include <cctype>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "common/base/strings.h"
#include "ctld/store/libpq.h"

namespace sluice::store {
namespace {

constexpr Oid kInferred = 0;
constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;
constexpr int kBinary = 1;
constexpr int kPollMilliseconds = 100;
// Bounds the memory of a transaction that only writes.
constexpr size_t kMostQueued = 1000;

// The URL comes last, so that it can override these.
struct Keywords {
  explicit Keywords(const std::string& url) : url(url.c_str()) {}

  const char* const url;
  const char* const names[8] = {"connect_timeout",
                                "keepalives_idle",
                                "keepalives_interval",
                                "tcp_user_timeout",
                                "target_session_attrs",
                                "fallback_application_name",
                                "dbname",
                                nullptr};
  const char* const values[8] = {"2", "5", "2", "15000", "read-write", "sluicectld", url, nullptr};
};

struct Free {
  void operator()(PGconn* connection) const { LIBPQ(PQfinish)(connection); }
  void operator()(PGresult* result) const { LIBPQ(PQclear)(result); }
};
using Answer = std::unique_ptr<PGresult, Free>;

std::string FirstLine(const char* text) { return std::string(SplitOnce(text, '\n').first); }

class PostgresRow final : public Row {
 public:
  PostgresRow(const PGresult& answer, int row) : answer_(&answer), row_(row) {}

  // Of any width, and so for a boolean too. Only a BIGINT is ever negative here.
  int64_t Integer(int column) const override {
    uint64_t number = 0;
    for (const char byte : Bytes(column)) number = number << 8 | static_cast<uint8_t>(byte);
    return static_cast<int64_t>(number);
  }

  std::string_view Bytes(int column) const override {
    return {LIBPQ(PQgetvalue)(answer_, row_, column),
            static_cast<size_t>(LIBPQ(PQgetlength)(answer_, row_, column))};
  }

  Value Get(int column) const override {
    if (LIBPQ(PQgetisnull)(answer_, row_, column) != 0) return std::nullopt;
    return LIBPQ(PQftype)(answer_, column) == kBigint ? Value(Integer(column))
                                                      : Value(Bytes(column));
  }

 private:
  const PGresult* answer_;
  int row_;
};

Status ForEachRow(const PGresult& answer, const Database::EachRow& each_row) {
  for (int row = 0; row < LIBPQ(PQntuples)(&answer); ++row)
    RETURN_IF_REFUSED(each_row(PostgresRow(answer, row)));
  return {};
}

// Values as libpq takes them.
struct Arguments {
  explicit Arguments(Values values) : formats(values.size(), kBinary) {
    numbers.reserve(values.size());
    for (const Value& value : values) {
      if (const auto* bytes = std::get_if<std::string_view>(&value)) {
        Add(kBytea, bytes->empty() ? "" : bytes->data(), bytes->size());
      } else if (const std::optional<int64_t>& number = std::get<0>(value)) {
        Add(kBigint, &numbers.emplace_back(htobe64(*number)), sizeof(uint64_t));
      } else {
        Add(kInferred, nullptr, 0);
      }
    }
  }

  void Add(Oid type, const void* bytes, size_t size) {
    types.push_back(type);
    data.push_back(static_cast<const char*>(bytes));
    sizes.push_back(static_cast<int>(size));
  }

  int count() const { return static_cast<int>(types.size()); }

  std::vector<uint64_t> numbers;
  std::vector<Oid> types;
  std::vector<const char*> data;
  std::vector<int> sizes;
  std::vector<int> formats;
};

// Statements go into libpq's pipeline, so the writes of a transaction share one round trip.
class Postgres final : public Database {
 public:
  using Database::Run;

  explicit Postgres(std::function<bool()> gives_up) : gives_up_(std::move(gives_up)) {}

  Status Open(const std::string& url) {
    const Keywords keywords(url);
    connection_.reset(LIBPQ(PQconnectdbParams)(keywords.names, keywords.values, 1));
    if (LIBPQ(PQstatus)(link()) != CONNECTION_OK || LIBPQ(PQsetnonblocking)(link(), 1) != 0 ||
        LIBPQ(PQenterPipelineMode)(link()) == 0) {
      return Break();
    }
    name_ =
        fmt::format("PostgreSQL's database {} at {}", LIBPQ(PQdb)(link()), LIBPQ(PQhost)(link()));
    LIBPQ(PQsetNoticeProcessor)
    (
        link(), [](void*, const char*) {}, nullptr);
    // Every query has an index, but a plan made while a table was empty would pass it over.
    return Script("SET enable_seqscan = off; SET jit = off");
  }

  const std::string& name() const override { return name_; }

  Status Script(const char* sql) override {
    const std::string script = InPostgresDialect(sql);
    for (const std::string_view statement : Split(script, ';')) {
      RETURN_IF_REFUSED(Sent(LIBPQ(PQsendQueryParams)(
          link(), std::string(statement).c_str(), 0, nullptr, nullptr, nullptr, nullptr, kBinary)));
    }
    return Collect();
  }

  Status Run(const char* sql, Values values, const EachRow& each_row) override {
    // Rows are only wanted of this statement, and those in the queue give none.
    RETURN_IF_REFUSED(Send(sql, values));
    if (!each_row) return in_transaction_ && queued_ < kMostQueued ? Status{} : Collect();
    std::vector<Answer> answers;
    RETURN_IF_REFUSED(Collect([&](Answer answer) { answers.push_back(std::move(answer)); }));
    for (const Answer& answer : answers) RETURN_IF_REFUSED(ForEachRow(*answer, each_row));
    return {};
  }

  Status Scan(const char* sql, Values values, const EachRow& each_row) override {
    if (queued_ > 0) RETURN_IF_REFUSED(Collect());
    RETURN_IF_REFUSED(Send(sql, values));
    LIBPQ(PQsetSingleRowMode)(link());
    Status status;
    RETURN_IF_REFUSED(Collect([&](const Answer& answer) {
      if (status.ok()) status = ForEachRow(*answer, each_row);
    }));
    return status;
  }

  Status Transaction(const std::function<Status()>& work) override {
    in_transaction_ = true;
    Status status = Run("BEGIN");
    if (status.ok()) status = work();
    in_transaction_ = false;
    if (status.ok()) status = Run("COMMIT");
    if (!status.ok() && !is_broken()) {
      std::ignore = Collect();
      RETURN_IF_REFUSED(Script("ROLLBACK"));
    }
    return status;
  }

  Result<int64_t> Format() override {
    ASSIGN_OR_RETURN(const int64_t exists,
                     Integer("SELECT COUNT(*) FROM pg_tables WHERE tablename = 'store_format' AND "
                             "schemaname = current_schema()"));
    return exists == 0 ? int64_t{0} : Integer("SELECT number FROM store_format");
  }

  Status SetFormat(int64_t format) override {
    RETURN_IF_REFUSED(Script(
        "CREATE TABLE IF NOT EXISTS store_format (number BIGINT); DELETE FROM store_format"));
    return Run("INSERT INTO store_format VALUES (?)", {format});
  }

  bool is_broken() const override { return !connection_; }

 private:
  PGconn* link() const { return connection_.get(); }

  Refusal Break(std::string_view why = {}) {
    if (connection_) why_broken_ = why.empty() ? FirstLine(LIBPQ(PQerrorMessage)(link())) : why;
    connection_.reset();
    return {Error::kUnreachable, fmt::format("{}: {}", name_, why_broken_)};
  }

  // libpq answers 0 for no connection too.
  Status Sent(int code) {
    ++queued_;
    return code == 0 ? Break() : Status{};
  }

  Status Send(const char* sql, Values values) {
    const Arguments arguments(values);
    auto prepared = statements_.find(sql);
    if (prepared == statements_.end()) {
      std::string name = fmt::to_string(statements_.size() + 1);
      RETURN_IF_REFUSED(
          Sent(LIBPQ(PQsendPrepare)(link(), name.c_str(), InPostgresDialect(sql).c_str(),
                                    arguments.count(), arguments.types.data())));
      RETURN_IF_REFUSED(Collect());
      prepared = statements_.emplace(sql, std::move(name)).first;
    }
    return Sent(LIBPQ(PQsendQueryPrepared)(link(), prepared->second.c_str(), arguments.count(),
                                           arguments.data.data(), arguments.sizes.data(),
                                           arguments.formats.data(), kBinary));
  }

  Status AwaitAnswer() {
    for (int unsent = 0; LIBPQ(PQisBusy)(link()) != 0;) {
      if ((unsent = LIBPQ(PQflush)(link())) < 0) return Break();
      // Sending reads too.
      if (LIBPQ(PQisBusy)(link()) == 0) break;
      pollfd socket{LIBPQ(PQsocket)(link()),
                    static_cast<int16_t>(POLLIN | (unsent > 0 ? POLLOUT : 0))};
      if (poll(&socket, 1, kPollMilliseconds) <= 0 && gives_up_()) return Break("no answer");
      if (LIBPQ(PQconsumeInput)(link()) == 0) return Break();
    }
    return {};
  }

  // Waits for all that has been sent, and gives the first failure.
  Status Collect(const std::function<void(Answer)>& with_rows = {}) {
    queued_ = 0;
    if (LIBPQ(PQpipelineSync)(link()) == 0) return Break();
    for (Status status;;) {
      RETURN_IF_REFUSED(AwaitAnswer());
      Answer answer(LIBPQ(PQgetResult)(link()));
      if (LIBPQ(PQstatus)(link()) != CONNECTION_OK) return Break();
      if (!answer) continue;
      const ExecStatusType kind = LIBPQ(PQresultStatus)(answer.get());
      if (kind == PGRES_PIPELINE_SYNC) return status;
      if (kind == PGRES_FATAL_ERROR && status.ok()) {
        status = Refusal(Error::kStoreFailed)
                     .Hint("{}: {}", name_, FirstLine(LIBPQ(PQresultErrorMessage)(answer.get())));
      }
      if (with_rows && LIBPQ(PQntuples)(answer.get()) > 0) with_rows(std::move(answer));
    }
  }

  const std::function<bool()> gives_up_;
  std::string name_ = "PostgreSQL";
  std::unique_ptr<PGconn, Free> connection_;
  std::string why_broken_;
  std::unordered_map<const char*, std::string> statements_;
  bool in_transaction_ = false;
  size_t queued_ = 0;
};

}  // namespace

Result<std::unique_ptr<Database>> OpenPostgres(const std::string& url,
                                               std::function<bool()> gives_up) {
  RETURN_IF_REFUSED(LoadLibpq());
  auto database = std::make_unique<Postgres>(std::move(gives_up));
  RETURN_IF_REFUSED(database->Open(url));
  return {std::move(database)};
}

bool IsPostgresAway(const std::string& url) {
  if (!LoadLibpq().ok()) return false;
  const Keywords keywords(url);
  const PGPing answer = LIBPQ(PQpingParams)(keywords.names, keywords.values, 1);
  return answer == PQPING_NO_RESPONSE || answer == PQPING_REJECT;
}

std::string InPostgresDialect(std::string_view sql) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {" BLOB", " BYTEA"}, {" INTEGER PRIMARY", " BIGINT PRIMARY"}, {" WITHOUT ROWID", ""}};
  std::string text;
  for (int parameters = 0; !sql.empty();) {
    const auto* word = std::ranges::find_if(
        kWords, [&](const auto& entry) { return sql.starts_with(entry.first); });
    if (word != std::end(kWords)) {
      text += word->second;
      sql.remove_prefix(word->first.size());
      continue;
    }
    const char next = sql.front();
    sql.remove_prefix(1);
    text += next == '?' ? '$' : next;
    if (next == '?' && (sql.empty() || std::isdigit(static_cast<uint8_t>(sql.front())) == 0))
      text += fmt::to_string(++parameters);
  }
  return text;
}

}  // namespace sluice::store
