KERNEL {
    local int raced, agreed, ticket[4];
    int lane = get_local_id(0);
    raced = lane;
    agreed = 5;
    ticket[lane] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    //? raced => unknown
    //? agreed => 5
    int seen = raced;
    //? raced - seen => 0 or unknown
    barrier(CLK_LOCAL_MEM_FENCE);

    ticket[lane] = 1;
    int neighbour = ticket[0];
    //? ticket[0] - neighbour => 0 or unknown
    out[64] = get_group_id(0) + 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    int winner = out[64];
    //? out[64] - winner => 0 or unknown
    int found = atomic_add(out + 65, 2);
    //? out[65] - found => 2 or unknown
    float old = atomic_xchg((global float *)out + get_global_id(0), 1.0f);
    //? out[1] => 1065353216
    atomic_cmpxchg(out + 8 + get_global_id(0), 1, 2);
    //? out[9] => 0
    atomic_min(out + 16 + get_global_id(0), -1);
    atomic_min((global uint *)out + 24 + get_global_id(0), -1);
    //? out[17] * 10 + out[25] => -10
}
