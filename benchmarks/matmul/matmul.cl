#define TILE 16

kernel void matmul(global const float *a, global const float *b, global float *c, int n) {
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_global_id(0), y = get_global_id(1);
    int i = get_local_id(0), j = get_local_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[j][i] = a[y * n + start + i];
        right[j][i] = b[(start + j) * n + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += left[j][k] * right[k][i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[y * n + x] = sum;
}
