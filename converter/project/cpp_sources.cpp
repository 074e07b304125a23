#include "project/cpp_sources.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cpp/exchange.h"
#include "formats/converters.h"
#include "python/limits.h"
#include "system/processes.h"
#include "system/threads.h"
#include "text/strings.h"

namespace paddlify {
namespace {

constexpr std::string_view kKeyHeader = "/ATen/ATen.h";

// Prints where Python's headers and torch's are. find_spec of a top-level name runs none of its code.
constexpr const char* kHeaderLocator = R"python(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import os, sysconfig
from importlib import util
torch = util.find_spec("torch")
folders = [sysconfig.get_path("include"), *(each + "/include" for each in torch and torch.submodule_search_locations or ())]
sys.stdout.buffer.write(b"\0".join(map(os.fsencode, ["", *folders, ""])))
)python";

// Only a first look, to spare most projects the front end. That decides for itself.
bool may_include_torch(const EditedFile& file) {
  for (const auto line : split(file.source, '\n')) {
    if (!contains(line, "#") || !contains(line, "include")) continue;
    const auto name = line.substr(std::min(line.find_first_of("<\""), line.size() - 1) + 1);
    if (contains(name, "/") && is_one_of(first_part(name, '/'), {"torch", "ATen", "c10", "THC", "TH"})) return true;
  }
  return false;
}

std::string find_cuda_home() {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* home = std::getenv(variable)) return is_file(concat({home, "/include/cuda_runtime.h"})) ? home : "";
  }
  const char* search = std::getenv("PATH");
  const std::string folders = concat({search != nullptr ? search : "", ":/usr/local/cuda/bin"});
  for (const auto folder : split(folders, ':')) {
    const std::string nvcc = concat({folder, "/nvcc"});
    std::string home(is_file(nvcc) ? parent_of(parent_of(real_path(nvcc), '/'), '/') : "");
    if (!home.empty() && is_file(home + "/include/cuda_runtime.h")) return home;
  }
  return "";
}

// A copy of libtorch inside the project is not the project's code. Returns its include folder, if there is one.
std::string drop_vendored_torch(std::vector<EditedFile>& files) {
  const auto key = std::find_if(files.begin(), files.end(),
                                [](const EditedFile& file) { return file.entry->origin.ends_with(kKeyHeader); });
  if (key == files.end()) return "";
  std::string folder = key->entry->origin.substr(0, key->entry->origin.size() - kKeyHeader.size());
  std::erase_if(files, [&](const EditedFile& file) {
    const auto& origin = file.entry->origin;
    return is_within(origin, folder, '/') &&
           is_one_of(first_part(std::string_view(origin).substr(folder.size() + 1), '/'),
                     {"ATen", "c10", "torch", "caffe2", "THC"});
  });
  return folder;
}

// The user's -I comes first, then the environment of --python.
void find_headers(const Request& request, const std::string& vendored, cpp::Job& job) {
  const Finished locator = run_program({request.python, "-B", "-c", kHeaderLocator});
  const auto found = split(locator.output, '\0');
  if (locator.exit_code != 0 || found.size() < 2) {
    throw UserError(request.python + " could not look for torch's headers; --python must name Python 3.8 or later");
  }
  job.python_folder = found[1];
  std::vector<std::string> folders = request.include_folders;
  folders.insert(folders.end(), found.begin() + 2, found.end());
  folders.push_back(vendored);
  for (const std::string& folder : folders) {
    if (folder.empty() || !is_file(concat({folder, kKeyHeader}))) continue;
    job.torch_folders = {real_path(folder), real_path(folder + "/torch/csrc/api/include")};
    return;
  }
}

cpp::Job job_for(const std::vector<EditedFile>& files, const Request& request) {
  cpp::Job job{.rule_files = request.rule_files, .cuda_home = find_cuda_home(), .jobs = request.jobs};
  for (const EditedFile& file : files) job.files.push_back(real_path(file.entry->origin));
  for (const std::string& folder : request.include_folders)
    job.flags.insert(job.flags.end(), {"-I", real_path(folder)});
  for (const std::string& definition : request.definitions) job.flags.insert(job.flags.end(), {"-D", definition});
  job.compile_commands =
      request.compile_commands + (is_folder(request.compile_commands) ? "/compile_commands.json" : "");
  return job;
}

Finished run_front_end(cpp::Job job, const std::string& program) {
  const ScratchFolder scratch;
  job.scratch_folder = scratch.path();
  write_entry(scratch.path() + "/job", {.content = cpp::encode(job)});
  Finished finished = run_program({program, "convert", scratch.path() + "/job"});
  if (finished.exit_code == 2) throw UserError(std::string(trim(finished.output)));
  return finished;
}

// A header that large holds a table, such as a model's weights.
void read_source(EditedFile& file) {
  if (file.entry->size <= limit::kSourceBytes) return file.read();
  if (file_contains(file.entry->origin, {"<torch/", "<ATen/"})) {
    file.report(code::kOverLimit, "larger than the limit of 32 MiB; the file is copied unchanged");
  }
}

std::vector<EditedFile> convert_sources(std::vector<EditedFile> files, const std::string& vendored,
                                        const Request& request) {
  if (std::none_of(files.begin(), files.end(), may_include_torch)) return {};
  if (access(request.cpp_front_end.c_str(), X_OK) != 0) {
    std::erase_if(files, [](const EditedFile& file) {
      return !may_include_torch(file) && !contains(file.source, "at::") && !contains(file.source, "torch::");
    });
    for (EditedFile& file : files) {
      file.report(code::kNoFrontEnd, "uses torch, and is copied unchanged: this paddlify was built without LLVM");
    }
    return files;
  }

  cpp::Job job = job_for(files, request);
  find_headers(request, vendored, job);
  const bool has_headers = !job.torch_folders.empty();
  Finished finished = run_front_end(job, request.cpp_front_end);
  const bool clang_failed = finished.exit_code != 0;
  if (clang_failed) {
    job.torch_folders.clear();
    finished = run_front_end(job, request.cpp_front_end);
    if (finished.exit_code != 0) throw std::runtime_error("the C++ front end failed: " + finished.output);
  }

  std::vector<cpp::FileResult> results = cpp::decode_results(finished.output);
  std::vector<EditedFile> converted;
  for (size_t at = 0; at < files.size(); ++at) {
    if (!results.at(at).uses_torch) continue;
    EditedFile& file = converted.emplace_back(std::move(files[at]));
    file.take(obeying_comments(file.source, std::move(results[at])));
    if (clang_failed)
      file.report(code::kUnresolved, "Clang stopped while reading the project, so names went by their spelling");
  }
  if (!has_headers && !converted.empty()) {
    converted.front().report(
        code::kNoTorchHeaders,
        concat({"torch's headers were not found, so C++ went by its spelling alone and was not checked. Run `",
                request.python, " -m pip install torch`, or name an environment that has torch with --python"}));
  }
  return converted;
}

}  // namespace

std::vector<EditedFile> convert_cpp_files(std::vector<EditedFile> files, const Request& request) {
  const std::string vendored = drop_vendored_torch(files);
  parallel_for(files.size(), request.jobs, [&](size_t at) { read_source(files[at]); });
  std::vector<EditedFile> refused;
  std::copy_if(files.begin(), files.end(), std::back_inserter(refused),
               [](const auto& file) { return !file.diagnostics.empty(); });
  std::erase_if(files, [](const EditedFile& file) { return !file.entry->is_source; });
  std::vector<EditedFile> converted = convert_sources(std::move(files), vendored, request);
  converted.insert(converted.end(), refused.begin(), refused.end());
  return converted;
}

}  // namespace paddlify
