/* Allocates an embedding table behind a small header and marks the start of every row.
 * The byte count is computed in 32 unsigned bits, so a table of 4 GiB gets a small block. */
#include <stdint.h>
#include <stdlib.h>

struct table {
    uint32_t rows, cols;
    float values[];
};

static size_t payload_bytes(uint32_t rows, uint32_t cols) {
    const uint32_t row_bytes = cols * (uint32_t)sizeof(float);
#ifdef FIXED
    return (size_t)rows * row_bytes;
#else
    return rows * row_bytes;  // CAUSE
#endif
}

static struct table *table_new(uint32_t rows, uint32_t cols) {
    struct table *t = malloc(sizeof *t + payload_bytes(rows, cols));
    if (!t) return NULL;
    t->rows = rows;
    t->cols = cols;
    return t;
}

static void seed_rows(struct table *t) {
    for (size_t r = 0; r < t->rows; ++r)
        t->values[r * t->cols] = 1.0f / (r + 1);  // FAULT
}

volatile float first_weight;

int run(int vocab, int width) {
    if (vocab < 1 || vocab > 262144 || width < 1 || width > 32768) return 1;
    struct table *t = table_new(vocab, width);
    if (!t) return 2;
    seed_rows(t);
    first_weight = t->values[0];
    free(t);
    return 0;
}
