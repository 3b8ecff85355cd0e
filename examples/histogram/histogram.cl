#define BINS 10

// Each group counts in local memory, and then adds its counts to the totals.
kernel void histogram(global const int *samples, global uint *totals, int least, int greatest)
{
    local uint counts[BINS];
    int lane = get_local_id(0);
    if (lane < BINS)
        counts[lane] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    int sample = samples[get_global_id(0)];
    int bin = (sample - least) * BINS / (greatest - least);
    atomic_inc(&counts[bin]);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (lane < BINS)
        atomic_add(&totals[lane], counts[lane]);
}
