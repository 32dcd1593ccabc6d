#include <stand_ins/for_opencv.h>
