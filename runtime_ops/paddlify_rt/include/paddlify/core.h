// What needs no tensor and no Python: number types, dtypes, checks and dispatch.
#pragma once

#include "paddlify/core/accessor.h"
#include "paddlify/core/containers.h"
#include "paddlify/core/device.h"
#include "paddlify/core/dispatch.h"
#include "paddlify/core/integers.h"
#include "paddlify/core/logging.h"
#include "paddlify/core/scalar.h"
