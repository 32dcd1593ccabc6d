#include <stand_ins/for_cxxopts.h>
