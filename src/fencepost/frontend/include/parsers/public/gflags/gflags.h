#include <parsers/for_gflags.h>
