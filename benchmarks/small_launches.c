/* Many small launches of a three-point smoothing. Each has the output of the one before as input.
 * Usage: small_launches LAUNCHES WORK_ITEMS
 */
#include "host.h"

static const char SOURCE[] =
    "kernel void smooth(global const float *in, global float *out, int n, float heat) {\n"
    "    int i = get_global_id(0);\n"
    "    float left = in[max(i - 1, 0)], right = in[min(i + 1, n - 1)];\n"
    "    out[i] = 0.5f * in[i] + 0.25f * (left + right) + heat;\n"
    "}\n";

int main(int count, char **arguments)
{
    CHECK(count == 3 ? CL_SUCCESS : CL_INVALID_VALUE);
    int launches = atoi(arguments[1]), n = atoi(arguments[2]);
    size_t items = n, group = 64;
    float *values = calloc(n, sizeof(float));
    for (int i = 0; i < n; i++) values[i] = i % 17;
    open_device(0);
    cl_kernel kernel = build_kernel(SOURCE, "", "smooth");
    cl_mem buffers[] = {new_buffer(n * sizeof(float), values), new_buffer(n * sizeof(float), values)};
    for (int launch = 0; launch < launches; launch++) {
        float heat = launch / 1024.0f;
        CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[launch % 2]));
        CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[1 - launch % 2]));
        CHECK(clSetKernelArg(kernel, 2, sizeof n, &n));
        CHECK(clSetKernelArg(kernel, 3, sizeof heat, &heat));
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    }
    CHECK(clFinish(queue));
}
