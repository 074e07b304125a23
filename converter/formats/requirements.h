// pip's requirements, alone and as files: they ask for Paddle and the runtime in place of torch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/context.h"

namespace paddlify {

inline constexpr std::string_view kPaddleRequirement = "paddlepaddle==3.3.1";
inline constexpr std::string_view kMainRequirements = "requirements.txt";

// In lower case, with underscores.
std::string normalised_name(std::string_view distribution);
// The project that a requirement asks for, normalised; empty for comments, options, paths and URLs.
std::string required_name(std::string_view requirement);
// True for an index that serves torch's builds, and so no Paddle.
bool is_torch_index(std::string_view address);

// Each `part` below is a view into `text`, the file.

// Warns if `name` brings torch along.
void report_if_it_installs_torch(std::string_view name, ByteRange range, const FormatContext& context,
                                 Translation& out);
void report_cuda_build(ByteRange range, Translation& out);
// Swaps torch for Paddle and keeps the marker. Returns whether it was torch.
bool convert_requirement(std::string_view text, std::string_view part, const FormatContext& context, Translation& out);
// The same for a line of a list that can hold comments. `lead` is what precedes it there, such as "- ".
void convert_requirement_line(std::string_view text, std::string_view lead, std::string_view part,
                              const FormatContext& context, Translation& out);
// What a list lacks that has the names in `listed`. `wheel` is the runtime's path as the list must spell it.
std::vector<std::string> missing_requirements(const StringSet& listed, std::string_view wheel,
                                              const FormatContext& context);

// The main file lists Paddle and the runtime even if it never listed torch.
Translation convert_requirements_file(std::string_view text, bool is_main, const FormatContext& context);

}  // namespace paddlify
