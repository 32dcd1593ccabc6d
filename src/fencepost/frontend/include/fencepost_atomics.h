// nvcc's built-in atomics. Order and scope change nothing that is checked.
#pragma once
enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM };

#define __nv_atomic_load_n(p, ...) __atomic_load_n(p, __ATOMIC_RELAXED)
#define __nv_atomic_load(p, to, ...) __atomic_load(p, to, __ATOMIC_RELAXED)
#define __nv_atomic_store_n(p, value, ...) __atomic_store_n(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_store(p, from, ...) __atomic_store(p, from, __ATOMIC_RELAXED)
#define __nv_atomic_exchange_n(p, value, ...) __atomic_exchange_n(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_exchange(p, from, to, ...) __atomic_exchange(p, from, to, __ATOMIC_RELAXED)
#define __nv_atomic_compare_exchange_n(p, old, value, ...) __atomic_compare_exchange_n(p, old, value, false, 0, 0)
#define __nv_atomic_compare_exchange(p, old, from, ...) __atomic_compare_exchange(p, old, from, false, 0, 0)
#define __nv_atomic_thread_fence(...) __threadfence()
#define __nv_atomic_fetch_add(p, value, ...) __atomic_fetch_add(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_add(p, value, ...) ((void)__nv_atomic_fetch_add(p, value))
#define __nv_atomic_fetch_sub(p, value, ...) __atomic_fetch_sub(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_sub(p, value, ...) ((void)__nv_atomic_fetch_sub(p, value))
#define __nv_atomic_fetch_and(p, value, ...) __atomic_fetch_and(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_and(p, value, ...) ((void)__nv_atomic_fetch_and(p, value))
#define __nv_atomic_fetch_or(p, value, ...) __atomic_fetch_or(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_or(p, value, ...) ((void)__nv_atomic_fetch_or(p, value))
#define __nv_atomic_fetch_xor(p, value, ...) __atomic_fetch_xor(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_xor(p, value, ...) ((void)__nv_atomic_fetch_xor(p, value))
#define __nv_atomic_fetch_min(p, value, ...) __atomic_fetch_min(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_min(p, value, ...) ((void)__nv_atomic_fetch_min(p, value))
#define __nv_atomic_fetch_max(p, value, ...) __atomic_fetch_max(p, value, __ATOMIC_RELAXED)
#define __nv_atomic_max(p, value, ...) ((void)__nv_atomic_fetch_max(p, value))
