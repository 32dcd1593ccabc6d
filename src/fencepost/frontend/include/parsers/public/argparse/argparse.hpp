#include <parsers/for_argparse.h>
