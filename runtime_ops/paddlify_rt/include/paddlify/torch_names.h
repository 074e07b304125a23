// torch's namespaces, for text that is not rewritten: the bodies of CUDA kernels, and sources given as strings.
#pragma once

namespace paddlify {}
namespace at = paddlify;
namespace c10 = paddlify;
namespace caffe2 = paddlify;
namespace torch = paddlify;
