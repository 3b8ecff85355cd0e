kernel void shared_slot(global int *out) {
    int i = get_global_id(0);
    out[0] = i;
}
