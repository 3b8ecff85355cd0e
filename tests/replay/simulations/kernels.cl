#include "weights.h"

typedef struct { int count; int step; } Plan;

kernel void blend(global const float *a, constant float *b, global float4 *out, float bias)
{
    size_t i = get_global_id(0);
    out[i] = (float4)(a[i] * WEIGHT, b[i] + bias, a[i] * 1e20f, -a[i] * 0x1p-20f);
}

kernel void reverse(global uint *data, local uint *tile, global int *unused, Plan plan)
{
    size_t lane = get_local_id(0), i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    tile[lane] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[get_local_size(0) - 1 - lane] + plan.count * plan.step + (unused == 0);
}

kernel void widths(global char *c, global uchar *u, global short *s, global long *l, global double *d)
{
    size_t i = get_global_id(0);
    c[i] -= 2;
    u[i] += 2;
    s[i] = -s[i];
    l[i] <<= 40;
    d[i] /= 3;
}
