// Streams, device guards and checks, for code that launches CUDA kernels.
#pragma once

#include "paddlify/cuda/allocator.h"
#include "paddlify/cuda/context.h"
#include "paddlify/cuda/random.h"
#include "paddlify/cuda/streams.h"
#include "paddlify/cuda/tensor_info.h"
#include "paddlify/tensor.h"
