#include <parsers/for_cxxopts.h>
