kernel void barrier_in_branch(global int *out) {
    if (get_local_id(0) < 8) {  // barrier-divergence
        barrier(CLK_LOCAL_MEM_FENCE);  // barrier-divergence
    }
    out[get_global_id(0)] = 1;
}

kernel void first_returns(global int *out) {
    if (get_local_id(0) == 0) return;  // barrier-divergence
    barrier(CLK_LOCAL_MEM_FENCE);  // barrier-divergence
    out[get_global_id(0)] = 1;
}

kernel void uneven_loop(global int *out, local int *scratch) {
    for (int i = get_local_id(0); i < 20; i += 16) {  // barrier-divergence
        scratch[get_local_id(0)] = i;
        barrier(CLK_LOCAL_MEM_FENCE);  // barrier-divergence
    }
}

kernel void uniform_computes(global int *out, local int *scratch, int n) {
    int lane = get_local_id(0);
    scratch[lane] = lane;
    if (get_group_id(0) == 1) barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < n; i++) {
        if (i == 3) break;
        if (lane % 2) scratch[lane] += i;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane > 4) return;
    out[get_global_id(0)] = scratch[15 - lane];
}
