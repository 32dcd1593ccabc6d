// Stands for OpenCV's matrices on the device. `opencv.h` includes it.
#pragma once

// The runtime's own header would take names, such as float3, that a C++ file may use.
int __fp_malloc_pitch(void**, size_t*, size_t, size_t) __asm__("cudaMallocPitch");
int __fp_malloc(void**, size_t) __asm__("cudaMalloc");
int __fp_free(void*) __asm__("cudaFree");
int __fp_copy_rows(void*, size_t, const void*, size_t, size_t, size_t, int) __asm__("cudaMemcpy2D");

namespace cv {
namespace cuda {
template <class T> struct PtrStep {
  T* data;
  size_t step;
  FP_ANYWHERE PtrStep(T* data = nullptr, size_t step = 0) : data(data), step(step) {}
  FP_ANYWHERE T* ptr(int y = 0) const { return (T*)((char*)data + y * step); }
  FP_ANYWHERE T& operator()(int y, int x) const { return ptr(y)[x]; }
  FP_ANYWHERE operator T*() const { return data; }
};

template <class T> struct PtrStepSz : PtrStep<T> {
  int cols = 0, rows = 0;
  FP_ANYWHERE PtrStepSz() {}
  FP_ANYWHERE PtrStepSz(int rows, int cols, T* data, size_t step) : PtrStep<T>(data, step), cols(cols), rows(rows) {}
};
using PtrStepb = PtrStep<uchar>;
using PtrStepf = PtrStep<float>;
using PtrStepSzb = PtrStepSz<uchar>;
using PtrStepSzf = PtrStepSz<float>;
using PtrStepSzi = PtrStepSz<int>;

class GpuMat : Mat {
  enum { TO_DEVICE = 1, TO_HOST, WITHIN };
  static void copy(const Mat& to, const Mat& from, int way) {
    __fp_copy_rows(to.data, to.step, from.data, from.step, from.cols * from.elemSize(), from.rows, way);
  }

 public:
  using Mat::channels, Mat::cols, Mat::data, Mat::depth, Mat::elemSize, Mat::elemSize1, Mat::empty, Mat::isContinuous;
  using Mat::ptr, Mat::release, Mat::rows, Mat::size, Mat::step, Mat::step1, Mat::type;

  GpuMat() {}
  GpuMat(int rows, int cols, int type) { create(rows, cols, type); }
  GpuMat(Size size, int type) { create(size, type); }
  explicit GpuMat(const Mat& from) { upload(from); }

  void create(Size size, int type) { create(size.height, size.width, type); }
  void create(int new_rows, int new_cols, int new_type) {
    if (!reshape(new_rows, new_cols, new_type)) return;
    void* own;
    if (rows > 1 && cols > 1) __fp_malloc_pitch(&own, step.bytes, cols * elemSize(), rows);
    else __fp_malloc(&own, step * rows);
    block.reset(data = static_cast<uchar*>(own), __fp_free);
  }
  void upload(const Mat& from) { CV_Assert(!from.empty()), create(from.size(), from.type()), copy(*this, from, TO_DEVICE); }
  void download(Mat& to) const { CV_Assert(!empty()), to.create(size(), type()), copy(to, *this, TO_HOST); }
  void copyTo(GpuMat& to) const { CV_Assert(!empty()), to.create(size(), type()), copy(to, *this, WITHIN); }
  GpuMat clone() const {
    GpuMat made;
    return copyTo(made), made;
  }
  template <class T> operator PtrStep<T>() const { return {(T*)data, step}; }
  template <class T> operator PtrStepSz<T>() const { return {rows, cols, (T*)data, step}; }
};

inline int getCudaEnabledDeviceCount() { return 1; }
namespace device {
FP_ANYWHERE inline int divUp(int total, int grain) { return (total + grain - 1) / grain; }
}  // namespace device
}  // namespace cuda
}  // namespace cv
