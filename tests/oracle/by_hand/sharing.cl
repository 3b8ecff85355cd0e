constant int primes[] = {2, 3, 5};
constant int *constant second = primes + 1;

KERNEL {
    local int tile[4], total, last, copied[4];
    local int3 padded[4];
    int lane = get_local_id(0), group = get_group_id(0);
    //? *second => 3
    tile[lane] = lane + 10;
    if (lane == 0)
        total = 0;
    //? tile[0] => unknown
    barrier(CLK_LOCAL_MEM_FENCE);
    //? tile => {10, 11, 12, 13}
    atomic_add(&total, lane + 1);
    atomic_xchg(&last, 7);
    barrier(CLK_LOCAL_MEM_FENCE);
    //? total => 10
    //? last => 7
    barrier(CLK_LOCAL_MEM_FENCE);
    // The counter comes back to values that it has had, so they do not give the order.
    atomic_inc(&total);
    atomic_dec(&total);
    ((local uchar *)&last)[lane] = lane;
    barrier(CLK_LOCAL_MEM_FENCE);
    //? total => 10
    //? last => 50462976

    event_t event = async_work_group_strided_copy(copied, in + 8, 4, 2, 0);
    wait_group_events(1, &event);
    //? copied => {8, 10, 12, 14}
    barrier(CLK_LOCAL_MEM_FENCE);
    copied[lane] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    //? copied => {9, 11, 13, 15}
    event = async_work_group_copy(out + 4 * group, copied, 4, 0);
    wait_group_events(1, &event);
    barrier(CLK_GLOBAL_MEM_FENCE);
    //? out[0]@4 => {9, 11, 13, 15}
    //? out[4] => 0 or unknown
}
