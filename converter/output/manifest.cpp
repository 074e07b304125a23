#include "output/manifest.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "text/escapes.h"
#include "text/strings.h"

namespace paddlify {
namespace {

using Json = nlohmann::json;
constexpr int kManifestVersion = 1;

// JSON holds only Unicode, and a file name can be any bytes.
std::string key_for(std::string_view path) {
  return percent_encoded(path, [](char c) { return (c & 0x80) != 0 || c == '%'; });
}

std::string percent_decoded(std::string_view text) {
  std::string path;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (text[at] == '%' && at + 2 < text.size()) {
      std::from_chars(text.data() + at + 1, text.data() + at + 3, byte, 16);
      at += 2;
    }
    path += static_cast<char>(byte);
  }
  return path;
}

bool stays_inside(std::string_view path) {
  const auto parts = split(path, '/');
  return !path.empty() && path.find('\0') == std::string_view::npos &&
         std::none_of(parts.begin(), parts.end(), [](auto part) {
           return is_one_of(part, {"", ".", ".."});
         });
}

}  // namespace

std::string render_manifest(const Manifest& manifest) {
  Json json;
  json["version"] = kManifestVersion;
  json["entries"] = Json::object();
  for (const auto& [path, recorded] : manifest) {
    json["entries"][key_for(path)] = recorded.fingerprint;
    if (recorded.mode != Recorded().mode) json["modes"][key_for(path)] = recorded.mode;
  }
  return json.dump(1) + "\n";
}

Manifest parse_manifest(std::string_view name, std::string_view json) {
  const auto fail = [&](std::string_view cause) {
    return UserError(concat({name, " is not a usable manifest: ", cause}));
  };
  const Json root = Json::parse(json, nullptr, false);
  if (!root.contains("version") || !root.contains("entries") || !root["entries"].is_object())
    throw fail("it is damaged");
  if (root["version"] != kManifestVersion) throw fail("another version of paddlify wrote it");
  Manifest manifest;
  for (const auto& [key, fingerprint] : root["entries"].get_ref<const Json::object_t&>()) {
    const std::string path = percent_decoded(key);
    if (!fingerprint.is_string() || !stays_inside(path)) throw fail("it has a bad entry for " + key);
    manifest[path] = {fingerprint.get<std::string>()};
    if (root.contains("modes") && root["modes"].contains(key) && root["modes"][key].is_number_unsigned()) {
      manifest[path].mode = root["modes"][key].get<uint32_t>();
    }
  }
  return manifest;
}

}  // namespace paddlify
