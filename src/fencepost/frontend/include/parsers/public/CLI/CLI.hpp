#include <parsers/for_cli11.h>
