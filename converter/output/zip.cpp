#include "output/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <stdexcept>

#include "text/strings.h"

namespace paddlify {
namespace {

// Little-endian fields, each a value and its width in bytes.
std::string fields(std::initializer_list<std::pair<size_t, int>> values) {
  std::string bytes;
  for (auto [value, width] : values) {
    for (; width > 0; --width, value /= 256) bytes += static_cast<char>(value % 256);
  }
  return bytes;
}

}  // namespace

ZipMember compressed_member(const std::string& name, std::string_view content) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string deflated(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(content.data());
  stream.avail_in = static_cast<uInt>(content.size());
  stream.next_out = reinterpret_cast<Bytef*>(deflated.data());
  stream.avail_out = static_cast<uInt>(deflated.size());
  const size_t checksum = crc32(0, stream.next_in, stream.avail_in);
  const int result = deflate(&stream, Z_FINISH);
  deflated.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw std::logic_error("zlib could not compress " + name);
  return {name, std::move(deflated), content.size(), checksum};
}

std::string zip_archive(const std::vector<ZipMember>& members) {
  constexpr size_t kZipVersion = 20;
  constexpr size_t kMadeOnUnix = 0x0300;
  constexpr size_t kUtf8Names = 0x0800;
  constexpr size_t kFirstOfJanuary1980 = 0x21;
  constexpr size_t kRegularFile = size_t{0100644} << 16U;
  std::string body;
  std::string directory;
  for (const ZipMember& member : members) {
    const std::string common = fields({{kZipVersion, 2},
                                       {kUtf8Names, 2},
                                       {Z_DEFLATED, 2},
                                       {0, 2},
                                       {kFirstOfJanuary1980, 2},
                                       {member.checksum, 4},
                                       {member.deflated.size(), 4},
                                       {member.size, 4},
                                       {member.name.size(), 2},
                                       {0, 2}});
    directory += concat({"PK\1\2", fields({{kMadeOnUnix + kZipVersion, 2}}), common,
                         fields({{0, 6}, {kRegularFile, 4}, {body.size(), 4}}), member.name});
    body += concat({"PK\3\4", common, member.name, member.deflated});
  }
  return concat(
      {body, directory, "PK\5\6",
       fields({{0, 4}, {members.size(), 2}, {members.size(), 2}, {directory.size(), 4}, {body.size(), 4}, {0, 2}})});
}

}  // namespace paddlify
