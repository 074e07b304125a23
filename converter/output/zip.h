// Writes small ZIP archives. They carry no times, so equal members give equal bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paddlify {

struct ZipMember {
  std::string name;
  std::string deflated;
  size_t size = 0;
  size_t checksum = 0;
};

ZipMember compressed_member(const std::string& name, std::string_view content);
std::string zip_archive(const std::vector<ZipMember>& members);

}  // namespace paddlify
