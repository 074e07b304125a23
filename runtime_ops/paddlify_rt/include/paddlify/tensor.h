// Tensors, autograd and operator registration: what ATen and torch's C++ interface give an extension.
#pragma once

#include "paddlify/library/autograd.h"
#include "paddlify/library/dispatcher.h"
#include "paddlify/tensor/checks.h"
#include "paddlify/tensor/from_data.h"
#include "paddlify/tensor/functions.h"
#include "paddlify/tensor/indexing.h"
#include "paddlify/tensor/nn_functional.h"
#include "paddlify/tensor/operators.h"
#include "paddlify/tensor/parallel.h"
#include "paddlify/tensor/storage.h"
