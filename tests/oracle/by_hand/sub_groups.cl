KERNEL {
    local int tile[4];
    int lane = get_local_id(0);
    tile[lane] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[lane] = 2;
#ifdef cl_intel_subgroups
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    //? tile[0] => 2 or unknown
}
