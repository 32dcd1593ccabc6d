// What NVRTC has built in, or older standard libraries brought in with other headers, so that code does not name it.
#pragma once
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stdint.h>
#ifdef __cplusplus
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#endif
