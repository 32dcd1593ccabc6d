"""How the time and memory of a check grow with the number of kernels, with branches in a row, and with the sizes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import fencepost

HEAD = "void run(int n, int m) {\n  if (n < 1 || n > LIMIT) return;\n  float* p;\n  cudaMalloc(&p, 4L * n + 4096);\n"
KERNEL = (
    "__global__ void k{0}(float* p, int n) {{ int i = blockIdx.x * 256 + threadIdx.x; if (i < n) p[i + {0}] = 0; }}\n"
)


def kernels(count: int, limit: int = 2**30) -> str:
    launches = "".join(f"  k{n}<<<(n + 255) / 256, 256>>>(p, n);\n" for n in range(count))
    return "".join(map(KERNEL.format, range(count))) + HEAD.replace("LIMIT", str(limit)) + launches + "}\n"


def branches(count: int) -> str:
    tests = "".join(f"  if (i % {n + 2} == m) p[i + {n}] += 1; else sum += p[i];\n" for n in range(count))
    body = f"  int i = blockIdx.x * 256 + threadIdx.x;\n  if (i >= n) return;\n  float sum = 0;\n{tests}  p[i] = sum;\n"
    launch = "  k<<<(n + 255) / 256, 256>>>(p, n, m);\n}\n"
    return f"__global__ void k(float* p, int n, int m) {{\n{body}}}\n{HEAD.replace('LIMIT', str(2**30))}{launch}"


def main() -> None:
    pairs = {
        "50 and 500 kernels": (kernels(50), kernels(500)),
        "50 and 500 branches in a row": (branches(50), branches(500)),
        "sizes up to 1,000 and up to 2^30": (kernels(50, 1000), kernels(50)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "program.cu")
        for title, sources in pairs.items():
            runs = []
            for source in sources:
                path.write_text(source)
                runs.append(min((fencepost(path, "-DFIXED") for _ in range(2)), key=lambda run: run.seconds))
            print(
                f"{title}:",
                "; ".join(f"{r.verdict}, {r.seconds:.2f} s, {r.megabytes:.0f} MB" for r in runs),
                flush=True,
            )
        for state in ("first", "unchanged"):
            start = time.monotonic()
            subprocess.run([sys.executable, "-m", "fencepost", "check", path], check=True, capture_output=True)
            print(f"with the cache, {state}: {time.monotonic() - start:.2f} s")


if __name__ == "__main__":
    main()
