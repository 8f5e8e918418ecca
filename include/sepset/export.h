#pragma once

// Marks what the shared library offers. Everything else in it is hidden.
#define SEPSET_EXPORT __attribute__((visibility("default")))
