#include <stand_ins/for_cli11.h>
