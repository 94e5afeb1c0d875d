#include "cli/accounts/actions.h"
#include "cli/accounts/dump_file.h"
#include "cli/accounts/patch.h"
#include "cli/format/text.h"
#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

struct NumberedLine : DumpLine {
  size_t number = 0;
};

Verdict AtLine(size_t number, const Verdict& verdict) {
  if (verdict.ok()) return {};
  return verdict + Verdict::Plain(" error: Problem with line({})", number);
}

// Lines may end in LF, CRLF or CR.
Verdict ParseLines(std::string_view text, std::vector<NumberedLine>& lines) {
  if (text.find('\0') != text.npos) {
    return Verdict::Plain(" The file is not text in UTF-8.").Hint("iconv converts from UTF-16");
  }
  for (size_t number = 1; !text.empty(); ++number) {
    // Files that were joined have one at the start of each.
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    const std::string row(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(row.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    NumberedLine line;
    line.number = number;
    RETURN_IF_REFUSED(AtLine(number, ParseDumpLine(row, line)));
    if (line.title.empty()) continue;
    if (!IsUtf8(row)) return AtLine(number, Verdict::Plain(" The line is not in UTF-8."));
    if (line.name.empty() || line.name.find(',') != std::string::npos) {
      return AtLine(number, Verdict::Plain(" Each line needs one name, without a comma: {}", row));
    }
    lines.push_back(std::move(line));
  }
  return {};
}

class Loader {
 public:
  Loader(const LoadOptions& options, Ledger& ledger) : options_(options), ledger_(ledger) {}

  Verdict Take(const NumberedLine& line) {
    using Reader = Verdict (Loader::*)(const NumberedLine&);
    constexpr std::pair<std::string_view, Reader> kTitles[] = {
        {"QOS", &Loader::TakeQos},         {"Cluster", &Loader::TakeCluster},
        {"Machine", &Loader::TakeCluster}, {"Parent", &Loader::TakeParent},
        {"Account", &Loader::TakeAccount}, {"Project", &Loader::TakeAccount},
        {"User", &Loader::TakeUser}};
    for (const auto& [title, reader] : kTitles) {
      if (!EqualsIgnoringCase(title, line.title)) continue;
      if (cluster_.empty() && reader != &Loader::TakeQos && reader != &Loader::TakeCluster) {
        return NoCluster();
      }
      return (this->*reader)(line);
    }
    return Verdict::Plain(" Misformatted line: {} - {}", line.title, line.name);
  }

  // Checks the names that a line may give ahead of their records.
  Verdict Finish() {
    if (cluster_.empty()) return NoCluster();
    if (options_.clean) RemoveUnnamed();
    for (const auto& [number, name] : users_) {
      const std::string& account = ledger_.DefaultsOf(name, cluster_).account();
      if (!ledger_.IsMember(cluster_, account, name)) {
        return AtLine(number, Verdict::Plain(" User {} has no association with default account {}.",
                                             name, account));
      }
      for (const std::string& each : ledger_.users.Find(name)->coordinates()) {
        if (ledger_.accounts.Find(each) != nullptr) continue;
        return AtLine(number, Verdict::Plain(" You specified a non-existent account '{}'.", each));
      }
    }
    return {};
  }

  const std::string& cluster() const { return cluster_; }

 private:
  static Verdict NoCluster() {
    return Verdict::Plain(
        " You need to specify a cluster name first with 'Cluster - $NAME' in your file");
  }

  Verdict ReadPatch(Entity entity, std::span<const Term> terms, Patch& patch) const {
    for (const Term& term : terms) {
      // Slurm writes DefaultAccount='' for a user who has none.
      if (term.value.empty() && Spelling{"DefaultAccount|DefaultWCKey"}.Is(term.key)) continue;
      RETURN_IF_REFUSED(patch.Read(entity, term, ledger_));
      if (patch.parent || patch.new_name || patch.resets_usage) {
        return Verdict::Plain(" Unknown option: {}", term.word);
      }
    }
    return {};
  }

  v1::Association& Settle(const AssociationKey& key, const Patch& patch) {
    v1::Association& association = ledger_.EnsureAssociation(key);
    if (named_.insert(key).second && options_.clean) {
      // The root has nothing to inherit a QOS from.
      const auto qos = association.rules().qos();
      association.clear_rules();
      if (key.account == kRoot && key.user.empty())
        *association.mutable_rules()->mutable_qos() = qos;
      association.clear_comment();
      association.clear_uses_parent_share();
      association.set_shares(1);
    }
    // What a file says of a list is the whole list, also if its items have signs.
    if (patch.qos && !(key.account == kRoot && key.user.empty())) {
      association.mutable_rules()->clear_qos();
    }
    patch.ApplyTo(association);
    return association;
  }

  Verdict TakeQos(const NumberedLine& line) {
    Patch patch;
    RETURN_IF_REFUSED(ReadPatch(kQos, line.terms, patch));
    patch.ApplyTo(ledger_.qos.Edit(ToLower(line.name)));
    return {};
  }

  Verdict TakeCluster(const NumberedLine& line) {
    if (!cluster_.empty()) return Verdict::Plain(" You can only add one cluster at a time.");
    cluster_ = ToLower(Or(options_.cluster, line.name));
    Patch patch;
    RETURN_IF_REFUSED(ReadPatch(kCluster, line.terms, patch));
    patch.ApplyTo(ledger_.EnsureCluster(cluster_));
    Settle({cluster_, kRoot}, patch);
    return {};
  }

  Verdict TakeParent(const NumberedLine& line) {
    parent_ = ToLower(line.name);
    if (!line.terms.empty()) return Verdict::Plain(" Unknown option: {}", line.terms.front().word);
    const AssociationKey key{cluster_, parent_};
    if (options_.clean ? named_.contains(key) : ledger_.associations.Find(key) != nullptr)
      return {};
    return Verdict::Plain(
        " You need to add this parent ({}) as a child before you can add children "
        "to it.",
        parent_);
  }

  Verdict TakeAccount(const NumberedLine& line) {
    const std::string name = ToLower(line.name);
    Patch patch;
    RETURN_IF_REFUSED(ReadPatch(kAccount, line.terms, patch));
    if (ledger_.IsWithin(*ledger_.associations.Find({cluster_, parent_}), name)) {
      return Verdict::Plain(" Account {} cannot be below itself.", name);
    }
    patch.ApplyTo(ledger_.EnsureAccount(name, parent_));
    Settle({cluster_, name}, patch).set_parent(parent_);
    return {};
  }

  Verdict TakeUser(const NumberedLine& line) {
    const std::string name = ledger_.UserNamed(line.name);
    std::string partition;
    Names accounts;
    std::vector<Term> settings;
    for (const Term& term : line.terms) {
      if (Spelling{"Partition", 3}.Allows(term.key)) {
        partition = term.value;
      } else if (Spelling{"Coordinators", 3}.Allows(term.key)) {
        accounts = Items(ToLower(term.value));
      } else {
        settings.push_back(term);
      }
    }
    Patch patch;
    RETURN_IF_REFUSED(ReadPatch(kUser, settings, patch));
    Settle({cluster_, parent_, name, partition}, patch);
    v1::UserEntry& user = ledger_.EnsureUser(name);
    patch.ApplyTo(user, {cluster_});
    for (const std::string& account : accounts) {
      if (!Contains(user.coordinates(), account)) user.add_coordinates(account);
    }
    users_.emplace_back(line.number, name);
    return {};
  }

  void RemoveUnnamed() {
    named_.insert({cluster_, kRoot, kRoot});
    std::vector<const v1::Association*> doomed;
    for (const auto& [key, association] : ledger_.associations.all()) {
      if (key.cluster == cluster_ && !named_.contains(key)) doomed.push_back(&association);
    }
    ledger_.RemoveAssociations(doomed);
    for (const AssociationKey& key : named_) {
      if (key.user.empty() || !ledger_.DefaultsOf(key.user, cluster_).account().empty()) continue;
      if (ledger_.associations.Find(key) == nullptr) continue;
      (*ledger_.EnsureUser(key.user).mutable_clusters())[cluster_].set_account(key.account);
    }
  }

  const LoadOptions& options_;
  Ledger& ledger_;
  std::string cluster_;
  std::string parent_ = kRoot;
  std::set<AssociationKey> named_;
  // With the numbers of their lines.
  std::vector<std::pair<size_t, std::string>> users_;
};

// The lines of a dump, each after the name of its parent.
Names Records(const Ledger& ledger, const std::string& cluster) {
  Names records;
  std::string parent;
  for (const std::string& line : DumpLines(ledger, cluster)) {
    if (line.starts_with("Parent")) {
      parent = line + ": ";
    } else {
      records.push_back(parent + line);
    }
  }
  return records;
}

Names Without(Names lines, const Names& others) {
  const std::set<std::string_view> known(others.begin(), others.end());
  std::erase_if(lines, [&known](const std::string& line) { return known.contains(line); });
  return lines;
}

}  // namespace

Verdict LoadText(std::string_view text, const LoadOptions& options, Draft& draft) {
  std::vector<NumberedLine> lines;
  RETURN_IF_REFUSED(ParseLines(text, lines));
  const Ledger before = draft.ledger;
  // A QOS may preempt one that comes after it.
  for (const NumberedLine& line : lines) {
    if (EqualsIgnoringCase(line.title, "QOS")) draft.ledger.EnsureQos(ToLower(line.name));
  }
  Loader loader(options, draft.ledger);
  for (const NumberedLine& line : lines) RETURN_IF_REFUSED(AtLine(line.number, loader.Take(line)));
  RETURN_IF_REFUSED(loader.Finish());

  const std::string& cluster = loader.cluster();
  const Names old_records = Records(before, cluster);
  const Names new_records = Records(draft.ledger, cluster);
  const Names going = Without(old_records, new_records);
  const Names coming = Without(new_records, old_records);
  if (const std::string& own = before.listing().cluster(); cluster != own) {
    Advise("hint", fmt::format("jobs run on cluster {0}; cluster={0} loads the file into it", own));
  }
  draft.Say("For cluster {}", cluster);
  draft.SayList(" Replacing or removing", going);
  draft.SayList(" Adding", coming);
  if (going.empty() && coming.empty()) draft.Say(" Nothing new added.");
  return {};
}

Verdict Load(Session& session, Words words) {
  LoadOptions options;
  std::string path;
  for (const std::string& word : words) {
    const Term term = ReadTerm(word);
    if (term.bare && EqualsIgnoringCase(word, "clean")) {
      options.clean = true;
    } else if (!term.bare && Spelling{"Cluster"}.Allows(term.key) && IsUtf8(word)) {
      options.cluster = term.value;
    } else if ((term.bare || Spelling{"File"}.Allows(term.key)) && path.empty()) {
      path = term.value;
    } else {
      return Verdict::Plain(" Unknown option: {}", word);
    }
  }
  if (path.empty()) return Verdict::Plain(" No filename given, specify one with file=''");
  const auto text = ReadFile(path);
  if (!text.ok()) {
    const std::string& message = text.refusal().message();
    return Verdict::Plain(" Unable to read \"{}\": {}", path,
                          Trim(message.substr(message.rfind(':') + 1)));
  }
  return Commit(session, [&](Draft& draft) {
    if (draft.ledger.listing().admin_level() == v1::UserEntry::NONE) {
      return Verdict::Plain(" Your user does not have sufficient privileges to load files.");
    }
    return LoadText(*text, options, draft);
  });
}

}  // namespace sluice::cli::accounts
