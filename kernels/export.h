/* Marks the entry points of the kernel library; every other symbol is hidden. */
#ifndef PADDLIFY_EXPORT_H
#define PADDLIFY_EXPORT_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers): this header is also C */

#define PADDLIFY_API __attribute__((visibility("default")))

#endif
