"""Find the input sizes on which CUDA, C and C++ kernels touch illegal memory, or prove that there are none."""

from fencepost.api import Finding, Report, Unknown, UsageError, check, check_source
from fencepost.config import VERSION

__version__ = VERSION
__all__ = ["Finding", "Report", "Unknown", "UsageError", "check", "check_source"]
