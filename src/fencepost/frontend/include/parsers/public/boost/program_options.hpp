#include <parsers/for_boost.h>
