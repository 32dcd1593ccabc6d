// Serves: cudnn
// The buffers that cuDNN's convolutions, and the layers beside them, demand. How much workspace an algorithm needs is an input.
#include "closed.h"

typedef const void* In;
typedef void* Out;

struct Tensor {
  int element, n, c, h, w;
  long long span;  // elements
  int format;      // cudnnTensorFormat_t
  void touch(In data, bool writes) const { __fp_strided(data, writes, FP_DEVICE, element, span); }
};

struct Convolution {
  int pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w, math;
};

struct Pooling {
  int h, w, pad_h, pad_w, stride_h, stride_w;
};

// cudnnConvolution*AlgoPerf_t
struct Performance {
  int algorithm, status;
  float time;
  size_t memory;
  int determinism, math, reserved[3];
};

enum Pass { FORWARD, BACKWARD_DATA, BACKWARD_FILTER };
enum { ALGORITHMS = 8 };

static int describe(Tensor* t, int type, int n, int c, int h, int w, long long span, int format = 0) {
  // By cudnnDataType_t: float, double, half, int8, int32, int8x4, uint8, uint8x4, int8x32, bfloat16, int64.
  static const int sizes[] = {4, 8, 2, 1, 4, 1, 1, 1, 1, 2, 8};
  if (type < 0 || type > 10) return __fp_unsupported("cuDNN is given a data type whose size is not known"), 0;
  if (n < 1 || c < 1 || h < 1 || w < 1) return __fp_note("cuDNN is given no empty tensor"), __fp_discard(), 0;
  *t = {sizes[type], n, c, h, w, span, format};
  return 0;
}

// `x` is the convolution's input, or its gradient.
static long long secret(const char* name, long long most, Pass pass, int algorithm, const Tensor* x, const Tensor* f, const Convolution* v) {
  const long long key[] = {pass, algorithm, x->element, x->n, x->c, x->h, x->w, f->n, f->c, f->h, f->w,
                           v->pad_h, v->pad_w, v->stride_h, v->stride_w, v->dilation_h, v->dilation_w,
                           v->math, x->span, x->format, f->format};
  return __fp_secret_of(name, 0, most, key);
}

static int workspace(Pass pass, int algorithm, const Tensor* x, const Tensor* f, const Convolution* v, size_t* bytes) {
  __fp_note("a workspace of cuDNN has at most 4 GiB");
  *bytes = secret("cudnn_workspace", 1ll << 32, pass, algorithm, x, f, v);
  return 0;
}

static int choose(Pass pass, const Tensor* x, const Tensor* f, const Convolution* v, int asked, int* given, Performance* found) {
  __fp_note("cuDNN's search for algorithms gives one, which works");
  __fp_write(found, asked * sizeof *found);
  *given = 1;
  found->algorithm = secret("cudnn_algorithm", ALGORITHMS - 1, pass, -1, x, f, v);
  found->status = 0, found->time = 1;
  return workspace(pass, found->algorithm, x, f, v, &found->memory);
}

static int convolve(const Tensor* a, In a_data, const Tensor* b, In b_data, Out workspace, size_t bytes, const Tensor* c, Out c_data) {
  a->touch(a_data, false), b->touch(b_data, false), c->touch(c_data, true);
  __fp_write(workspace, bytes, FP_DEVICE);
  return 0;
}

static int output_size(int size, int pad, int filter, int dilation, int stride) {
  return 1 + (size + 2 * pad - ((filter - 1) * dilation + 1)) / stride;
}

#define PASS(Name, pass, x, f)                                                                                           \
  int cudnnGetConvolution##Name##WorkspaceSize(Out, Tensor* a, Tensor* b, Convolution* v, Tensor* c, int algorithm, size_t* bytes) { \
    return workspace(pass, algorithm, x, f, v, bytes);                                                                   \
  }                                                                                                                      \
  int cudnnGetConvolution##Name##Algorithm_v7(Out, Tensor* a, Tensor* b, Convolution* v, Tensor* c, int asked, int* given, Performance* found) { \
    return choose(pass, x, f, v, asked, given, found);                                                                   \
  }                                                                                                                      \
  int cudnnFindConvolution##Name##Algorithm(Out, Tensor* a, Tensor* b, Convolution* v, Tensor* c, int asked, int* given, Performance* found) { \
    return choose(pass, x, f, v, asked, given, found);                                                                   \
  }                                                                                                                      \
  int cudnnGetConvolution##Name##AlgorithmMaxCount(Out, int* count) { return *count = ALGORITHMS, 0; }                   \
  int cudnnConvolution##Name(Out, In, Tensor* a, In a_data, Tensor* b, In b_data, In, int, Out workspace, size_t bytes, In, Tensor* c, Out c_data) { \
    return convolve(a, a_data, b, b_data, workspace, bytes, c, c_data);                                                  \
  }

extern "C" {
PASS(Forward, FORWARD, a, b)
PASS(BackwardData, BACKWARD_DATA, c, a)
PASS(BackwardFilter, BACKWARD_FILTER, a, c)

int cudnnCreateTensorDescriptor(Tensor** t) { return make(t); }
int cudnnCreateFilterDescriptor(Tensor** t) { return make(t); }
int cudnnCreateConvolutionDescriptor(Convolution** v) { return make(v); }
int cudnnDestroyTensorDescriptor(Tensor* t) { return free(t), 0; }
int cudnnDestroyFilterDescriptor(Tensor* t) { return free(t), 0; }
int cudnnDestroyConvolutionDescriptor(Convolution* v) { return free(v), 0; }

int cudnnSetTensor4dDescriptor(Tensor* t, int format, int type, int n, int c, int h, int w) {
  return describe(t, type, n, c, h, w, 1ll * n * c * h * w, format);
}

int cudnnSetFilter4dDescriptor(Tensor* t, int type, int format, int k, int c, int h, int w) {
  return describe(t, type, k, c, h, w, 1ll * k * c * h * w, format);
}

int cudnnSetTensor4dDescriptorEx(Tensor* t, int type, int n, int c, int h, int w, int sn, int sc, int sh, int sw) {
  return describe(t, type, n, c, h, w, 1 + (n - 1ll) * sn + (c - 1ll) * sc + (h - 1ll) * sh + (w - 1ll) * sw);
}

int cudnnSetConvolution2dDescriptor(Convolution* v, int pad_h, int pad_w, int stride_h, int stride_w, int dilation_h, int dilation_w) {
  *v = {pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w, v->math};
  return 0;
}

int cudnnSetConvolutionMathType(Convolution* v, int math) { return v->math = math, 0; }

int cudnnGetConvolution2dForwardOutputDim(Convolution* v, Tensor* x, Tensor* f, int* n, int* c, int* h, int* w) {
  *n = x->n, *c = f->n;
  *h = output_size(x->h, v->pad_h, f->h, v->dilation_h, v->stride_h);
  *w = output_size(x->w, v->pad_w, f->w, v->dilation_w, v->stride_w);
  return 0;
}

int cudnnAddTensor(Out, In, Tensor* a, In a_data, In, Tensor* c, Out c_data) { return convolve(a, a_data, a, a_data, 0, 0, c, c_data); }
int cudnnConvolutionBackwardBias(Out h, In, Tensor* a, In a_data, In, Tensor* c, Out c_data) { return cudnnAddTensor(h, 0, a, a_data, 0, c, c_data); }

int cudnnSetTensorNdDescriptor(Tensor* t, int type, int rank, const int* sizes, const int* strides) {
  long long span = 1;
  for (int i = 0; i < rank; ++i) span += (sizes[i] - 1ll) * strides[i];
  if (rank < 4) return __fp_unsupported("cuDNN is given a tensor of fewer than 4 dimensions"), 0;
  return describe(t, type, sizes[0], sizes[1], sizes[2], sizes[3], span);
}

int cudnnGetTensorSizeInBytes(Tensor* t, size_t* bytes) { return *bytes = t->span * t->element, 0; }
int cudnnSetTensor(Out, Tensor* y, Out data) { return y->touch(data, true), 0; }
int cudnnScaleTensor(Out, Tensor* y, Out data) { return y->touch(data, true), 0; }

#define LAYER(name, ...) \
  int name(Out, ##__VA_ARGS__, In, Tensor* x, In x_data, In, Tensor* y, Out y_data) { return convolve(x, x_data, x, x_data, 0, 0, y, y_data); }
LAYER(cudnnTransformTensor)
LAYER(cudnnActivationForward, In)
LAYER(cudnnPoolingForward, In)
LAYER(cudnnSoftmaxForward, int, int)
LAYER(cudnnLRNCrossChannelForward, In, int)

// Some modes need only one of `x` and `y`, and the other may be null.
#define GRADIENT(name, ...)                                                                                              \
  int name(Out, __VA_ARGS__, In, Tensor* y, In y_data, Tensor* dy, In dy_data, Tensor* x, In x_data, In, Tensor* dx, Out dx_data) { \
    if (y_data) y->touch(y_data, false);                                                                                 \
    if (x_data) x->touch(x_data, false);                                                                                 \
    return convolve(dy, dy_data, dy, dy_data, 0, 0, dx, dx_data);                                                        \
  }
GRADIENT(cudnnActivationBackward, In)
GRADIENT(cudnnPoolingBackward, In)
GRADIENT(cudnnLRNCrossChannelBackward, In, int)

int cudnnSoftmaxBackward(Out, int, int, In, Tensor* y, In y_data, Tensor* dy, In dy_data, In, Tensor* dx, Out dx_data) {
  return convolve(y, y_data, dy, dy_data, 0, 0, dx, dx_data);
}

int cudnnBatchNormalizationForwardInference(Out, int, In, In, Tensor* x, In x_data, Tensor* y, Out y_data, Tensor* each, In scale, In bias, In mean, In variance) {
  each->touch(scale, false), each->touch(bias, false), each->touch(mean, false);
  return convolve(x, x_data, each, variance, 0, 0, y, y_data);
}

int cudnnCreatePoolingDescriptor(Pooling** p) { return make(p); }
int cudnnDestroyPoolingDescriptor(Pooling* p) { return free(p), 0; }

int cudnnSetPooling2dDescriptor(Pooling* p, int, int, int h, int w, int pad_h, int pad_w, int stride_h, int stride_w) {
  return *p = {h, w, pad_h, pad_w, stride_h, stride_w}, 0;
}

int cudnnGetPooling2dForwardOutputDim(Pooling* p, Tensor* x, int* n, int* c, int* h, int* w) {
  *n = x->n, *c = x->c, *h = output_size(x->h, p->pad_h, p->h, 1, p->stride_h), *w = output_size(x->w, p->pad_w, p->w, 1, p->stride_w);
  return 0;
}

const char* cudnnGetErrorString() { return "status"; }

MAKES_HANDLE(cudnnCreate)
MAKES_HANDLE(cudnnCreateActivationDescriptor)
MAKES_HANDLE(cudnnCreateLRNDescriptor)
SUCCEEDS(cudnnSetActivationDescriptor)
SUCCEEDS(cudnnSetLRNDescriptor)
SUCCEEDS(cudnnDestroyActivationDescriptor)
SUCCEEDS(cudnnDestroyLRNDescriptor)
SUCCEEDS(cudnnDestroy)
SUCCEEDS(cudnnSetStream)
SUCCEEDS(cudnnSetConvolutionGroupCount)
}
