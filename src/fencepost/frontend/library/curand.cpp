// Serves: curand[A-Z]
// cuRAND's host API. A generator fills memory of its own side.
#include "closed.h"

#define GENERATES(name, size) \
  int name(FpSide* side, void* to, size_t n) { return *side == FP_HOST ? __fp_write(to, n * size, FP_HOST) : __fp_write(to, n * size, FP_DEVICE), 0; }

extern "C" {
int curandCreateGenerator(FpSide** generator) { return make(generator, FP_DEVICE); }
int curandCreateGeneratorHost(FpSide** generator) { return make(generator, FP_HOST); }
int curandDestroyGenerator(FpSide* generator) { return free(generator), 0; }

// Tables on the host, for 20,000 dimensions.
#define TABLE(name, bytes)                                     \
  int name(void** found) {                                     \
    alignas(8) static char table[20000 * (bytes)];             \
    return __fp_write(table, sizeof table), *found = table, 0; \
  }
TABLE(curandGetDirectionVectors32, 32 * 4)
TABLE(curandGetDirectionVectors64, 64 * 8)
TABLE(curandGetScrambleConstants32, 4)
TABLE(curandGetScrambleConstants64, 8)

GENERATES(curandGenerate, 4)
GENERATES(curandGenerateLongLong, 8)
GENERATES(curandGenerateUniform, 4)
GENERATES(curandGenerateUniformDouble, 8)
GENERATES(curandGenerateNormal, 4)
GENERATES(curandGenerateNormalDouble, 8)
GENERATES(curandGenerateLogNormal, 4)
GENERATES(curandGenerateLogNormalDouble, 8)
GENERATES(curandGeneratePoisson, 4)
SUCCEEDS(curandSetStream)
SUCCEEDS(curandSetPseudoRandomGeneratorSeed)
SUCCEEDS(curandSetGeneratorOffset)
SUCCEEDS(curandSetGeneratorOrdering)
SUCCEEDS(curandSetQuasiRandomGeneratorDimensions)
SUCCEEDS(curandGenerateSeeds)
}
