// A 3x3 convolution layer that unfolds its input into a workspace, which its network owns.
// A training network plans its layer for whole batches, and an evaluation network for one image at a time.
// The fault: sharing the weights copies the whole layer, and with it a plan for the other network's workspace.
#include <cuda_runtime.h>
#include <stdlib.h>

struct Layer {
  int channels, filters, side;
  int images_at_once;
  float* weights;  // filters x channels x 3 x 3
};

struct Network {
  Layer layer;
  float* workspace;
};

// columns[image][channel][tap][y][x], with zeros outside the image.
__global__ void unfold(const float* images, float* columns, int channels, int side) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= side * side) return;
  const size_t plane = (size_t)blockIdx.z * channels + blockIdx.y;
  for (int tap = 0; tap < 9; ++tap) {
    const int y = pixel / side + tap / 3 - 1, x = pixel % side + tap % 3 - 1;
    const bool inside = y >= 0 && y < side && x >= 0 && x < side;
    columns[(plane * 9 + tap) * side * side + pixel] = inside ? images[(plane * side + y) * side + x] : 0.0f;
  }
}

__global__ void multiply(const float* weights, const float* columns, float* out, int depth, int pixels) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= pixels) return;
  const size_t filter = blockIdx.y, image = blockIdx.z;
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += weights[filter * depth + k] * columns[(image * depth + k) * pixels + pixel];
  out[(image * gridDim.y + filter) * pixels + pixel] = sum;
}

static Network make_network(int channels, int filters, int side, int images_at_once) {
  Network net = {{channels, filters, side, images_at_once, nullptr}, nullptr};
  cudaMalloc(&net.workspace, sizeof(float) * images_at_once * channels * 9 * side * side);
  return net;
}

static void share_weights(const Network& from, Network& to) {
#ifdef FIXED
  to.layer.weights = from.layer.weights;
#else
  to.layer = from.layer;
#endif
}

static void forward(const Network& net, const float* in, float* out, int batch) {
  const Layer& l = net.layer;
  const int pixels = l.side * l.side, blocks = (pixels + 255) / 256;
  for (int first = 0; first < batch; first += l.images_at_once) {
    const int images = min(l.images_at_once, batch - first);
    unfold<<<dim3(blocks, l.channels, images), 256>>>(in + (size_t)first * l.channels * pixels, net.workspace,
                                                      l.channels, l.side);
    multiply<<<dim3(blocks, l.filters, images), 256>>>(l.weights, net.workspace,
                                                       out + (size_t)first * l.filters * pixels, l.channels * 9, pixels);
  }
}

// Runs the evaluation network on host arrays.
extern "C" void convolve(const float* images, const float* weights, float* result, int batch, int channels, int filters,
                         int side) {
  const size_t plane = sizeof(float) * side * side, weight_bytes = sizeof(float) * filters * channels * 9;
  Network training = make_network(channels, filters, side, batch), evaluation = make_network(channels, filters, side, 1);
  float *in, *out;
  cudaMalloc(&training.layer.weights, weight_bytes);
  cudaMalloc(&in, plane * batch * channels);
  cudaMalloc(&out, plane * batch * filters);
  cudaMemcpy(training.layer.weights, weights, weight_bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(in, images, plane * batch * channels, cudaMemcpyHostToDevice);
  share_weights(training, evaluation);
  forward(evaluation, in, out, batch);
  cudaMemcpy(result, out, plane * batch * filters, cudaMemcpyDeviceToHost);
  cudaFree(in), cudaFree(out), cudaFree(training.layer.weights);
  cudaFree(training.workspace), cudaFree(evaluation.workspace);
}

void run(int batch, int channels, int filters, int side) {
  if (batch < 1 || batch > 1024 || side < 1 || side > 4096) return;
  if (channels < 1 || channels > 2048 || filters < 1 || filters > 2048) return;
  float* images = (float*)calloc((size_t)batch * channels * side * side, sizeof(float));
  float* weights = (float*)calloc((size_t)filters * channels * 9, sizeof(float));
  float* result = (float*)calloc((size_t)batch * filters * side * side, sizeof(float));
  convolve(images, weights, result, batch, channels, filters, side);
  free(images), free(weights), free(result);
}
