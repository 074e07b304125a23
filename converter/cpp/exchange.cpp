#include "cpp/exchange.h"

#include <nlohmann/json.hpp>

namespace paddlify {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ByteRange, begin, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Edit, range, text, rule, layer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutcomeCounts, values)

void to_json(nlohmann::json& json, const Code& code) { json = code.id; }

void from_json(const nlohmann::json& json, Code& code) {
  code = code::kInternalError;
  for (const Code& known : {code::kUnsupportedName, code::kUnresolved, code::kOwnThreads}) {
    if (json == known.id) code = known;
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, code, range, message, subject)

namespace cpp {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, files, rule_files, flags, torch_folders, python_folder, cuda_home,
                                   compile_commands, scratch_folder, jobs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileResult, uses_torch, edits, findings, uses)

namespace {

std::string message_pack(const nlohmann::json& json) {
  std::string bytes;
  nlohmann::json::to_msgpack(json, bytes);
  return bytes;
}

}  // namespace

std::string encode(const Job& job) { return message_pack(job); }
std::string encode(const std::vector<FileResult>& results) { return message_pack(results); }
Job decode_job(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes).get<Job>(); }
std::vector<FileResult> decode_results(std::string_view bytes) {
  return nlohmann::json::from_msgpack(bytes).get<std::vector<FileResult>>();
}

}  // namespace cpp
}  // namespace paddlify
