// A tensor is cut into shards that share one reference-counted storage. The shorter last shard is
// made without taking a reference, so the storage is gone before its owner lets go of it.
#include <cstdlib>

constexpr int kMaxShards = 8;

struct Storage {
    float* data;
    int references;
};

struct Shard {
    Storage* storage;
    int begin, count;
};

static Storage* retain(Storage* s) {
    ++s->references;
    return s;
}

static void release(Storage* s) {
    if (--s->references > 0) return;  // FAULT
    std::free(s->data);  // FAULT
    delete s;
}

extern "C" int run(int length, int shard_length) {
    if (length < 1 || length > (1 << 24) || shard_length < 1 || shard_length > length) return 1;
    if (length > kMaxShards * shard_length) return 1;
    float* data = static_cast<float*>(std::calloc(length, sizeof(float)));
    if (!data) return 2;
    Storage* owner = new Storage{data, 1};
    Shard shards[kMaxShards];
    int made = 0, at = 0;
    for (; at + shard_length <= length; at += shard_length) shards[made++] = {retain(owner), at, shard_length};
    if (at < length) {
#ifdef FIXED
        retain(owner);
#endif
        shards[made++] = {owner, at, length - at};
    }
    for (int s = 0; s < made; ++s) {
        for (int i = 0; i < shards[s].count; ++i) shards[s].storage->data[shards[s].begin + i] += 1.f;
        release(shards[s].storage);
    }
    release(owner);
    return 0;
}
