// Extensions include torch's CUDAApplyUtils.cuh for what it brings in.
#pragma once

#include "paddlify/cuda.h"
#include "paddlify/cuda_atomics.h"
