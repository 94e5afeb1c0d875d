#include "ctld/store/libpq.h"

#include <dlfcn.h>

namespace sluice::store {
namespace {

void* Library() {
  static void* const library = dlopen("libpq.so.5", RTLD_NOW);
  return library;
}

}  // namespace

Status LoadLibpq() {
  if (Library() == nullptr || dlsym(Library(), "PQenterPipelineMode") == nullptr)
    return Failure("a store in PostgreSQL needs libpq.so.5, of release 14 or later");
  return {};
}

void* LibpqSymbol(const char* name) {
  void* const symbol = dlsym(Library(), name);
  INVARIANT(symbol != nullptr);
  return symbol;
}

}  // namespace sluice::store
