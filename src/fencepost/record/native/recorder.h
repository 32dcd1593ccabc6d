/* The recorder: a library that the CUDA driver loads into a program. docs/recording.md describes what it writes. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

/* One lock guards all state. It is never held while the program's own CUDA call runs. */
extern pthread_mutex_t lock;

/* blocks.c: the program's allocations. A freed one stays until its addresses are used again. */
typedef struct {
  uint64_t base, size;
  const char* kind;
  int freed;  /* or FREED_TO_POOL, where the driver still holds the addresses */
  int pooled; /* PyTorch cuts tensors from it, so its own extent says nothing */
} Block;
enum { FREED = 1, FREED_TO_POOL };
extern const char TENSOR[];
void block_add(uint64_t base, uint64_t size, const char* kind);
void block_free(uint64_t base, int is_tensor, int how);
void block_drop(const Block* block);
void blocks_clear(void);
const Block* block_of(uint64_t address);

/* events.c: each distinct event is written once, and counted after that. */
typedef struct {
  uint32_t grid[3], block[3], shared;
} Geometry;
typedef struct {
  const char *type, *api;
  const char* kernel; /* or null */
  uint64_t kernel_hash;
  int arch;
  Geometry geometry;
  uint64_t bytes;
  int count; /* of arguments; -1 if they are not known */
  const size_t* sizes;
  void* const* values;
} Event;
uint64_t mix(uint64_t hash, uint64_t word);
long event_log(const Event* event); /* its number, or -1 if it is not stored */
void events_flush(void);

/* output.c: one line of JSON at a time, each in one write, so that a killed program loses nothing. */
int output_open(const char* path);
void begin(const char* type);
void put(const char* format, ...) __attribute__((format(printf, 1, 2)));
void put_text(const char* text);
void end(void);

/* stack.c */
void put_stack(void);

/* torch.c */
void torch_attach(void);

/* callbacks.c */
int is_mapped(uint64_t address);
