// A symmetric matrix is packed as its lower triangle, with the diagonal left out of the size.
#include <cstddef>

struct Shape {
  virtual ~Shape() = default;
  virtual size_t size(size_t n) const = 0;
  virtual size_t at(size_t i, size_t j, size_t n) const = 0;
};

struct Full : Shape {
  size_t size(size_t n) const override { return n * n; }
  size_t at(size_t i, size_t j, size_t n) const override { return i * n + j; }
};

struct Packed : Shape {
#ifdef FIXED
  size_t size(size_t n) const override { return n * (n + 1) / 2; }
#else
  size_t size(size_t n) const override { return n * (n - 1) / 2; }
#endif
  size_t at(size_t i, size_t j, size_t) const override { return i * (i + 1) / 2 + j; }
};

extern "C" int run(int n, bool packed) {
  if (n < 1 || n > 50000) return 1;
  Shape* shape = packed ? static_cast<Shape*>(new Packed) : new Full;
  double* a = new double[shape->size(n)];
  for (int i = 0; i < n; ++i)
    for (int j = 0; j <= i; ++j) a[shape->at(i, j, n)] = i == j;  // FAULT
  delete[] a;
  delete shape;
  return 0;
}
