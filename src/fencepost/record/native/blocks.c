#include "recorder.h"

#include <stdlib.h>
#include <string.h>

const char TENSOR[] = "tensor";

/* Sorted, and with no overlap. Tensors lie inside the driver's blocks, so they have a table of their own. */
typedef struct {
  Block* items;
  size_t count, room;
} Table;
static Table driver, tensors;

/* The number of blocks that start at or below the address. */
static size_t rank(const Table* table, uint64_t address) {
  size_t lo = 0, hi = table->count;
  while (lo < hi) {
    size_t middle = (lo + hi) / 2;
    if (table->items[middle].base <= address) lo = middle + 1;
    else hi = middle;
  }
  return lo;
}

/* A pointer just past a block belongs to it, unless another starts there. */
static Block* find(const Table* table, uint64_t address) {
  size_t n = rank(table, address);
  Block* block = n ? &table->items[n - 1] : NULL;
  return block && address - block->base <= block->size ? block : NULL;
}

/* Puts `with`, if there is one, in place of all that overlaps the range. */
static void replace(Table* table, uint64_t base, uint64_t size, const Block* with) {
  size_t from = rank(table, base), to = rank(table, base + size - 1), added = with != NULL;
  if (from && table->items[from - 1].base + table->items[from - 1].size > base) from--;
  if (table->count == table->room) {
    Block* grown = realloc(table->items, (2 * table->room + 64) * sizeof(Block));
    if (!grown) return;
    table->items = grown, table->room = 2 * table->room + 64;
  }
  if (to != from + added) memmove(table->items + from + added, table->items + to, (table->count - to) * sizeof(Block));
  table->count += added - (to - from);
  if (with) table->items[from] = *with;
}

void block_add(uint64_t base, uint64_t size, const char* kind) {
  if (!size) return;
  Block block = {base, size, kind, 0, 0}, *pool = find(&driver, base);
  if (kind == TENSOR && pool) pool->pooled = 1;
  if (kind != TENSOR) replace(&tensors, base, size, NULL);
  replace(kind == TENSOR ? &tensors : &driver, base, size, &block);
}

void block_free(uint64_t base, int is_tensor, int how) {
  Block* block = find(is_tensor ? &tensors : &driver, base);
  if (!block || block->base != base) return;
  block->freed = how;
  if (block->pooled) replace(&tensors, base, block->size, NULL);
}

void block_drop(const Block* block) { replace(&driver, block->base, block->size, NULL); }

void blocks_clear(void) { driver.count = tensors.count = 0; }

const Block* block_of(uint64_t address) {
  const Block* block = find(&tensors, address);
  if (block) return block;
  block = find(&driver, address);
  return block && !block->pooled ? block : NULL;
}
