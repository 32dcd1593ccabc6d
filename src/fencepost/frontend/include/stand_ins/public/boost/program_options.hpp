#include <stand_ins/for_boost.h>
