#include <stand_ins/for_gflags.h>
