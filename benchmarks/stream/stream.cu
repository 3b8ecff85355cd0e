__global__ void stream(const int *in, int *out, int each) {
    long i = blockIdx.x * 64L + threadIdx.x;
    int sum = i % 1000;
    for (int k = 0; k < each; k++)
        out[i * each + k] = sum += in[i * each + k];
    out[i * each] = -sum;
}

#include <cstdio>
#include <cstdlib>
#include <ctime>

__global__ void fill(int *data, int each, int value) {
    for (int k = 0; k < each; k++) data[(blockIdx.x * 64L + threadIdx.x) * each + k] = value;
}

// It takes the arguments of host.py.
int main(int, char **arguments) {
    long count = atol(arguments[1]);
    int each = atoi(arguments[2]), *buffers[2];
    for (int n = 0; n < 2; n++) {
        if (cudaMalloc(&buffers[n], count * each * sizeof(int))) return 1;
        fill<<<count / 64, 64>>>(buffers[n], each, n + 1);
    }
    cudaDeviceSynchronize();
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    FILE *stamp = fopen(arguments[3], "w");
    fprintf(stamp, "%ld.%09ld", now.tv_sec, now.tv_nsec);
    fclose(stamp);
    stream<<<count / 64, 64>>>(buffers[0], buffers[1], each);
    return cudaDeviceSynchronize();
}
