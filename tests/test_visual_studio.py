"""Programs that were written for Windows."""

import pytest
from variants import assert_both_versions

PROGRAM = """%s
#include <stdio.h>
#include <stdlib.h>
__global__ void clear(float* p) { p[threadIdx.x] = 0; }
int main(int argc, char** argv) {
  float* p; int n = 8; cudaMalloc(&p, 8 * sizeof(float));
  %s
  if (n > 0 && n <= «9|8») clear<<<1, n>>>(p);
}"""
PARTS = {
    "clocks": (
        "#include <Windows.h>\n#include <conio.h>",
        """LARGE_INTEGER at, rate; QueryPerformanceFrequency(&rate); QueryPerformanceCounter(&at); n = argc;
        printf("%f", (double)at.QuadPart / rate.QuadPart); Sleep(1); _getch(); system("pause");""",
    ),
    "a bitmap": (
        "#include <windows.h>",
        """static_assert(sizeof(BITMAPFILEHEADER) == 14 && sizeof(BITMAPINFOHEADER) == 40, "");
        FILE* file; BITMAPINFOHEADER head; fopen_s(&file, "a.bmp", "rb"); fread(&head, sizeof head, 1, file);
        n = head.biWidth;""",
    ),
    "checked functions": (
        "",
        """char name[8], copy[8]; sprintf_s(name, "%d.txt", argc); strcpy_s(copy, "in"); strcat_s(copy, 8, ".txt");
        scanf_s("%d", &n); _aligned_free(_aligned_malloc(64, 32));""",
    ),
    "extensions": ("__declspec(dllexport) int count(unsigned __int64 n) { return n; }", "n = count(argc);"),
    "a path": ('#include "inc\\sizes.h"', "n = argc + MORE;"),
}


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_faults_are_found_and_repairs_proved(checked, tmp_path, part):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "sizes.h").write_text("#define MORE 1\r\n")
    report = assert_both_versions(checked, PROGRAM % part, entry="main")
    assert any("`long` has 64 bits here" in note for note in report.assumptions)


def test_a_word_that_is_read_with_its_size_is_no_overrun(checked):
    report = checked('#include <stdio.h>\nvoid run() { char word[4]; scanf_s("%s", word, 4); }', "a.cpp")
    assert report.verdict == "unknown" and "scanf_s" in report.unknown[0].reason
