kernel void stream(global const int *in, global int *out, int each) {
    long i = get_global_id(0);
    int sum = i % 1000;
    for (int k = 0; k < each; k++)
        out[i * each + k] = sum += in[i * each + k];
    out[i * each] = -sum;
}
