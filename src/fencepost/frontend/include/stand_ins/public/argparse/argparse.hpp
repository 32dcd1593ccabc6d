#include <stand_ins/for_argparse.h>
