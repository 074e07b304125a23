// The yardstick for the converter's speed: reads each Python file and parses it with tree-sitter, as it comes.
// Usage: paddlify_parse_only FOLDER THREADS
#include <tree_sitter/api.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "system/files.h"
#include "system/threads.h"

extern "C" const TSLanguage* tree_sitter_python();

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  std::vector<std::pair<uintmax_t, std::string>> files;
  for (const auto& item : std::filesystem::recursive_directory_iterator(argv[1])) {
    if (item.path().extension() == ".py") files.emplace_back(item.file_size(), item.path());
  }
  std::sort(files.rbegin(), files.rend());
  std::atomic<size_t> nodes = 0;
  paddlify::parallel_for(files.size(), static_cast<unsigned>(std::stoul(argv[2])), [&](size_t at) {
    const std::string source = paddlify::read_file(files[at].second);
    TSParser* parser = ts_parser_new();
    ts_parser_set_language(parser, tree_sitter_python());
    TSTree* tree = ts_parser_parse_string(parser, nullptr, source.data(), static_cast<uint32_t>(source.size()));
    nodes += ts_node_descendant_count(ts_tree_root_node(tree));
    ts_tree_delete(tree);
    ts_parser_delete(parser);
  });
  std::printf("%zu files, %zu nodes\n", files.size(), nodes.load());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
