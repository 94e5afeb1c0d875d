// A step, described as libpmix wants it.
#pragma once

#include <pmix_common.h>

#include <string>

#include "noded/mpi/mesh.h"

namespace sluice::mpi {

// Owns an array of pmix_info_t.
class InfoList {
 public:
  InfoList();
  InfoList(const InfoList&) = delete;
  InfoList& operator=(const InfoList&) = delete;
  ~InfoList();

  // Copies what `value` points to.
  void Add(const char* key, const void* value, pmix_data_type_t type);
  void Add(const char* key, uint32_t value) { Add(key, &value, PMIX_UINT32); }
  void Add(const char* key, const std::string& value) { Add(key, value.c_str(), PMIX_STRING); }

  // Nothing can be added after this.
  pmix_data_array_t* Finish();

 private:
  void* list_;
  pmix_data_array_t array_{};
};

// Requires that the library has been started.
void DescribeJob(const Mesh& mesh, const std::string& folder, InfoList& job);

}  // namespace sluice::mpi
