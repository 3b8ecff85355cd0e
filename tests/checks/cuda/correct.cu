// Kernels that look faulty and are not. They are launched as those of faults.cu are.
#include <cooperative_groups.h>

#define KERNEL(name) extern "C" __global__ void name(const int *in, int *out, int n, int fixed)
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define GOLDEN 2654435761u

KERNEL(hashes)
{
    int key = in[INDEX] + 100000;
    unsigned mixed = key * GOLDEN;
    unsigned state = INDEX * 1664525 + 1013904223;
    int folded = (unsigned)key * 40503 * 40503;
    for (int turn = 0; turn < 8; turn++) state = state * 31 + key;
    out[INDEX] = in[mixed >> 25] + in[state >> 25] + in[state * state % n] + (folded & 1);
}

struct Large {
    int values[40];
    unsigned low : 3, high : 5;
};
struct Empty {};

__device__ __noinline__ Large with_first(int value, Empty)
{
    Large large;
    large.values[0] = value;
    large.low = 1;
    return large;
}

KERNEL(partly_set)
{
    Empty tag;
    Large one = with_first(in[INDEX], tag), other = one;
    out[INDEX] = other.values[0] + other.low;
}

struct Range {
    const int *begin, *end;
};

__device__ __noinline__ int last(const Range &range) { return range.end[-1]; }
__device__ __noinline__ int first(const int *from_one) { return from_one[1]; }

KERNEL(pointers_outside)
{
    int own[2] = {1, 2}, next[2] = {3, 4};
    auto sum = [&](int i) { return own[i] + next[i]; };
    out[INDEX] = last({in, in + n}) + last({own, own + 2}) + first(in - 1) + sum(n % 2);
}

KERNEL(infinities)
{
    float best = -INFINITY, x = in[INDEX];
    best = fmaxf(best + 1, expf(-1000 * x) + tanhf(1000 * x) + powf(x, 2));
    out[INDEX] = best + (__shfl_xor_sync(~0u, threadIdx.x ? x : INFINITY, 1) > 0);
}

KERNEL(same_value)
{
    out[0] = n;
}

KERNEL(compare_and_swap)
{
    int old = out[0], assumed;
    do {
        assumed = old;
        old = atomicCAS(out, assumed, max(assumed, in[INDEX]));
    } while (old != assumed);
}

KERNEL(last_block)
{
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        out[2 + blockIdx.x] = in[INDEX];
        __threadfence();
        is_last = atomicAdd(&out[0], 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x == 1) out[1] = out[2] + out[3];
}

// Unless `fixed`, the last write races with another block's read.
KERNEL(whole_grid)
{
    auto grid = cooperative_groups::this_grid();
    out[INDEX] = in[INDEX];
    grid.sync();
    int mirrored = out[n - 1 - INDEX];  // whole_grid: race
    if (fixed) grid.sync();
    out[INDEX] = mirrored;  // whole_grid: race
    grid.sync();
}
