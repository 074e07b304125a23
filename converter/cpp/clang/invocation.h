// Running Clang on one file.
#pragma once

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

#include "cpp/parser.h"

namespace paddlify::cpp {

// A header that is missing is skipped, where Clang would give up on the file. `missing` hears of each.
void skip_missing_headers(clang::CompilerInstance& compiler,
                          std::function<void(clang::SourceLocation, llvm::StringRef)> missing);

void run_clang(std::unique_ptr<clang::FrontendAction> action, const std::string& path, const Flags& flags,
               clang::DiagnosticConsumer& diagnostics);

// The real path of the file in which the token is spelled; empty if there is none.
llvm::StringRef file_of(clang::SourceLocation place, const clang::SourceManager& sources);

// The macros that are defined in the files that `is_wanted` accepts.
StringSet macros_from(const clang::CompilerInstance& compiler, const std::function<bool(std::string_view)>& is_wanted);

// "at::cuda::CUDAGuard": without template arguments, and without the scopes that need not be spelled.
std::string qualified_name(const clang::NamedDecl& declaration);

}  // namespace paddlify::cpp
