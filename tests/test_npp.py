"""The images that NPP demands."""

import pytest
from variants import assert_both_versions, outcome

PROGRAM = """#include <npp.h>
template <class T = Npp8u> T* room(size_t count) { T* p; cudaMalloc(&p, count * sizeof(T)); return p; }
__global__ void clear(Npp8u* p, int step) { p[blockIdx.y * step + blockIdx.x] = 0; }
void run(int w, int h) {
  if (w < 1 || h < 1 || w > 4000 || h > 4000) return;
  const NppiSize size = {w, h};
  const int n = w * h;
  %s
}"""
CALLS = [
    "int step; Npp8u* p = nppiMalloc_8u_C3(w, h, &step); clear<<<dim3(«4|3» * w, h), 1>>>(p, step); nppiFree(p);",
    "nppiSet_32f_C1R(0, nppsMalloc_32f(n «- 1|»), 4 * w, size);",
    "const Npp8u colour[«2|3»] = {}; nppiSet_8u_C3R(colour, room(3 * n), 3 * w, size);",
    "nppiCopy_8u_C1R(room(n) + «0|n - w», -w, room(n), w, size);",
    "nppiConvert_8u32f_C3R(room(3 * n), 3 * w, room<float>(«n|3 * n»), 12 * w, size);",
    "nppiRGBToGray_8u_C3C1R_Ctx(room(3 * n), «4|3» * w, room(n), w, size, {});",
    "nppiTranspose_8u_C1R(room(n), w, room(n), «w|h», size);",
    "nppiAdd_8u_C1RSfs(room(n), w, room(n «- 1|»), w, room(n), w, size, 0);",
    "nppiMulC_32f_C1IR(2, room<float>(n), 4 * w, {«h, w|w, h»});",
    "nppiCompareC_32f_C1R(room<float>(n), 4 * w, 1, room(n «- 1|»), w, size, NPP_CMP_LESS);",
    """nppiResize_8u_C1R(room(n), w, size, {0, 0, w, h}, room(«n / 4|(w + 1) / 2 * ((h + 1) / 2)»), (w + 1) / 2,
                         {(w + 1) / 2, (h + 1) / 2}, {0, 0, (w + 1) / 2, (h + 1) / 2}, NPPI_INTER_LINEAR);""",
    "nppiFilterBox_8u_C1R(room(n) + w + 1, w, room(n), w, {w - 2, h - «1|2»}, {3, 3}, {1, 1});",
    "nppiFilterGauss_8u_C1R_Ctx(room(n) + «1|2» * (w + 1), w, room(n), w, {w - 4, h - 4}, NPP_MASK_SIZE_5_X_5, {});",
    "nppiDilate3x3_8u_C1R(room(n) «|+ w + 1», w, room(n), w, {w - 2, h - 2});",
    """nppiFilterBoxBorder_8u_C1R(room(n), w, size, {«1|0», 0}, room(n), w, size, {5, 5}, {2, 2},
                                  NPP_BORDER_REPLICATE);""",
]


@pytest.mark.parametrize("call", CALLS)
def test_faults_are_found_and_repairs_proved(checked, call):
    assert_both_versions(checked, PROGRAM % call)


def test_an_image_is_on_the_device(checked):
    call = "nppiNot_8u_C1IR(«(Npp8u*)malloc|room»(n), w, size);"
    assert_both_versions(checked, PROGRAM % call, "wrong-space")


def test_a_masked_form_is_not_taken_for_the_plain_one(checked):
    report = checked(PROGRAM % "nppiCopy_8u_C1MR(room(n), w, room(n), w, size, room(1), w);")
    assert outcome(report) == ["`nppiCopy_8u_C1MR` has no model"]
