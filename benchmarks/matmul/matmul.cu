// An n × n tiled matrix product. It writes the time of its launch to a file.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

#define TILE 16

// A name that no compile cache has seen makes every build of the probed kernel a real one.
__global__ void NAME(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int i = threadIdx.x, j = threadIdx.y;
    int x = blockIdx.x * TILE + i, y = blockIdx.y * TILE + j;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[j][i] = a[y * n + start + i];
        right[j][i] = b[(start + j) * n + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[j][k] * right[k][i];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

// The arguments are n, a file that holds both factors, and the file for the time.
// With one more, it prints how long the kernel took.
int main(int count_of_arguments, char **arguments)
{
    int n = atoi(arguments[1]);
    size_t count = size_t(n) * n;
    std::vector<float> factors(2 * count);
    FILE *file = fopen(arguments[2], "rb");
    if (!file || fread(factors.data(), sizeof(float), 2 * count, file) != 2 * count) return 1;
    float *a, *b, *c;
    for (float **each : {&a, &b, &c}) cudaMalloc(each, count * sizeof(float));
    cudaMemcpy(a, &factors[0], count * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(b, &factors[count], count * sizeof(float), cudaMemcpyHostToDevice);

    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    FILE *stamp = fopen(arguments[3], "w");
    fprintf(stamp, "%ld.%09ld", now.tv_sec, now.tv_nsec);
    fclose(stamp);
    auto launch = [&](int tiles) { NAME<<<dim3(tiles, tiles), dim3(TILE, TILE)>>>(a, b, c, n); };
    if (count_of_arguments == 4) {
        launch(n / TILE);
        return cudaDeviceSynchronize();
    }

    launch(1);  // It loads the kernel, and lets a tool patch it.
    cudaEvent_t start, end;
    for (cudaEvent_t *each : {&start, &end}) cudaEventCreate(each);
    if (cudaError_t error = cudaDeviceSynchronize()) return error;
    cudaEventRecord(start);
    launch(n / TILE);
    cudaEventRecord(end);
    if (cudaError_t error = cudaDeviceSynchronize()) return error;
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, end);
    printf("kernel seconds: %.6f\n", milliseconds / 1000);
}
