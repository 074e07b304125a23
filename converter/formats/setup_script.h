// What a setup.py needs beyond its conversion as Python.
#pragma once

#include <cstdint>

#include "formats/context.h"
#include "python/project_index.h"

namespace paddlify {

inline constexpr std::string_view kPrepareScript = "prepare_build.py";

// Why the script has to run kPrepareScript first.
enum class Preparation : uint8_t {
  None,
  Requirements,  // They are computed, so only running it tells whether they name torch.
  Runtime,       // The build itself uses the runtime, even in pip's empty environment.
};

// Converts the requirements that are written out. Returns false if some are computed.
bool convert_setup_requirements(const Module& module, const FormatContext& context, Translation& out);
// `script` is the path of kPrepareScript from the folder of the setup.py.
void add_preparation(const Module& module, std::string_view script, Preparation why, Translation& out);

}  // namespace paddlify
