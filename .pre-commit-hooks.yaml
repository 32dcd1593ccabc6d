- id: fencepost
  name: fencepost
  description: Check the project that fencepost.toml or pyproject.toml describes, when its C, C++ or CUDA changes
  entry: fencepost check
  language: python
  files: \.(cu|cuh|c|cc|cpp|cxx|h|hpp)$|(^|/)(fencepost|pyproject)\.toml$
  pass_filenames: false
  require_serial: true
