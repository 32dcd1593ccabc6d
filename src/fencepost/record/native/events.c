#include "recorder.h"

#include <stdlib.h>
#include <string.h>

/* Arguments that change at each launch, such as a step number, would otherwise fill the disk. */
enum { MOST_VARIANTS = 1024, MOST_EVENTS = 1 << 16, SLOTS = 4 * MOST_EVENTS, MOST_POINTERS = 4096 };

typedef struct {
  uint64_t hash, count, written;
  long id;
} Seen;
static Seen events[SLOTS], shapes[SLOTS]; /* a shape is an event without its plain arguments */
static long stored;
static uint64_t dropped, dropped_written;

typedef struct {
  int argument, buffer;
  size_t at;
  uint64_t offset;
} Pointer;
static Pointer pointers[MOST_POINTERS];
static Block buffers[MOST_POINTERS];
static int pointer_count, buffer_count;

uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
  return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9u + 1;
}

static Seen* slot(Seen* table, uint64_t hash) {
  size_t n = hash >> 40;
  while (table[n %= SLOTS].count && table[n].hash != hash) n++;
  return &table[n];
}

static unsigned alignment(const Block* block) { return block->base % 256 ? block->base & -block->base : 256; }

static const Pointer* as_pointer(uint64_t word, int argument, size_t at) {
  const Block* block = pointer_count < MOST_POINTERS ? block_of(word) : NULL;
  if (block && block->freed == FREED && is_mapped(word)) block_drop(block), block = NULL; /* by a call not seen here */
  if (!block) return NULL;
  int n = 0;
  while (n < buffer_count && buffers[n].base != block->base) n++;
  if (n == buffer_count) buffers[buffer_count++] = *block;
  pointers[pointer_count] = (Pointer){argument, n, at, word - block->base};
  return &pointers[pointer_count++];
}

/* A pointer counts as its offset and its buffer's size, so a launch on fresh buffers of the same sizes is a repeat. */
static uint64_t digest(const Event* event, uint64_t* shape) {
  const Geometry* g = &event->geometry;
  uint64_t hash = 0;
  *shape = mix(mix(mix((uintptr_t)event->type, (uintptr_t)event->api), event->kernel_hash), g->shared);
  for (int axis = 0; axis < 3; axis++) *shape = mix(*shape, (uint64_t)g->grid[axis] << 32 | g->block[axis]);
  pointer_count = buffer_count = 0;
  for (int n = 0; n < event->count; n++)
    for (size_t at = 0; at < event->sizes[n]; at += 8) {
      uint64_t word = 0;
      size_t left = event->sizes[n] - at;
      memcpy(&word, (const char*)event->values[n] + at, left < 8 ? left : 8);
      const Pointer* p = left >= 8 ? as_pointer(word, n, at) : NULL;
      if (p) hash = mix(mix(hash, p->offset), ~(uint64_t)p->buffer);
      else if (event->kernel) hash = mix(hash, word);
    }
  for (int n = 0; n < buffer_count; n++)
    *shape = mix(mix(mix(*shape, buffers[n].size), (uintptr_t)buffers[n].kind), 4 * alignment(&buffers[n]) + buffers[n].freed);
  return mix(mix(hash, event->bytes), *shape);
}

static void put_launch(const Event* event) {
  const Geometry* g = &event->geometry;
  put(",\"kernel\":"), put_text(event->kernel);
  put(",\"arch\":%d,\"shared\":%u", event->arch, g->shared);
  put(",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u]", g->grid[0], g->grid[1], g->grid[2], g->block[0], g->block[1], g->block[2]);
  if (event->count < 0) return;
  put(",\"args\":[");
  for (int n = 0; n < event->count; n++) {
    put(n ? ",\"" : "\"");
    for (size_t at = 0; at < event->sizes[n]; at++) put("%02x", ((const unsigned char*)event->values[n])[at]);
    put("\"");
  }
  put("]");
}

static void write_event(const Event* event, long id) {
  begin(event->type);
  put(",\"id\":%ld,\"api\":\"%s\"", id, event->api);
  if (event->kernel) put_launch(event);
  else put(",\"bytes\":%lu", (unsigned long)event->bytes);
  put(",\"buffers\":[");
  for (int n = 0; n < buffer_count; n++) {
    const Block* b = &buffers[n];
    put("%s[%lu,\"%s\",%u,%s]", n ? "," : "", (unsigned long)b->size, b->kind, alignment(b), b->freed ? "true" : "false");
  }
  put("],\"pointers\":[");
  for (int n = 0; n < pointer_count; n++) {
    const Pointer* p = &pointers[n];
    put("%s[%d,%zu,%d,%lu]", n ? "," : "", p->argument, p->at, p->buffer, (unsigned long)p->offset);
  }
  put("]");
  put_stack();
  end();
}

static void write_count(Seen* seen) {
  begin("count");
  put(",\"id\":%ld,\"times\":%lu", seen->id, (unsigned long)(seen->written = seen->count));
  end();
}

static void write_dropped(void) {
  begin("dropped");
  put(",\"times\":%lu", (unsigned long)(dropped_written = dropped));
  end();
}

static int is_milestone(uint64_t count) { return !(count & (count - 1)) && __builtin_ctzll(count) % 4 == 0; }

long event_log(const Event* event) {
  uint64_t shape, hash = digest(event, &shape);
  Seen* seen = slot(events, hash);
  if (seen->count) {
    if (is_milestone(++seen->count)) write_count(seen);
    return seen->id;
  }
  Seen* variants = slot(shapes, shape);
  if (variants->count == MOST_VARIANTS || stored >= (event->kernel ? MOST_EVENTS : MOST_EVENTS / 2)) {
    if (is_milestone(++dropped)) write_dropped();
    return -1;
  }
  variants->hash = shape, variants->count++;
  *seen = (Seen){hash, 1, 1, stored++};
  write_event(event, seen->id);
  return seen->id;
}

void events_flush(void) {
  for (size_t n = 0; n < SLOTS; n++)
    if (events[n].count != events[n].written) write_count(&events[n]);
  if (dropped != dropped_written) write_dropped();
}
