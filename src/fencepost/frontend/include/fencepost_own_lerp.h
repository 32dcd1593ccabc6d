// C++20 has a `lerp`, which <math.h> puts beside the one that a program from before it defines.
#include <math.h>
#define lerp lerp_of_the_program
