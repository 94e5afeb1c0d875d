// Who may see and change which accounts.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "ctld/accounts/revision.h"

namespace sluice::accounts {

struct Actor {
  std::string user;
  v1::UserEntry::AdminLevel level = v1::UserEntry::NONE;
  // With the accounts below them; sorted.
  std::vector<std::string> coordinates;

  bool Coordinates(const std::string& account) const {
    return std::ranges::binary_search(coordinates, account);
  }
};

// Judges by the difference that the revision makes.
Status CheckRights(const Actor& actor, const Revision& revision);

// What PrivateData leaves an actor of a book.
class Visibility {
 public:
  Visibility(const Book& book, const Actor& actor, bool private_users, bool private_accounts);

  bool Shows(const v1::Account& account) const;
  bool Shows(const v1::UserEntry& user) const;
  bool Shows(const v1::Association& association) const;

 private:
  const Actor& actor_;
  bool private_users_;
  bool private_accounts_;
  std::set<std::string> accounts_;
  std::set<std::string> users_;
};

}  // namespace sluice::accounts
