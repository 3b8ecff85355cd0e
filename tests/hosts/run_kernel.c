/* Runs a kernel from a file, and prints the first elements of each buffer.
 *
 *   run_kernel FILE KERNEL GLOBAL LOCAL [ARGUMENT]...
 *
 * GLOBAL and LOCAL are like 64 or 64,32; LOCAL may be `auto`. An ARGUMENT is one of
 *   int:V  float:V       a value
 *   ints:N  floats:N     a buffer that holds 0, 1, 2, ...
 *   zeros:N              a buffer of N four-byte zeros, printed as ints
 *   local:BYTES  null
 * The environment may give OPTIONS for the build, a PREFIX for the source, a number of LAUNCHES,
 * and the EXIT status.
 */
#include "host.h"

#define MAX_ARGUMENTS 32
#define PRINTED 8

struct buffer {
    cl_mem handle;
    size_t count;
    int is_float;
};

static const char *setting(const char *name, const char *otherwise)
{
    return getenv(name) ? getenv(name) : otherwise;
}

static char *read_source(const char *path)
{
    static char text[1 << 20];
    FILE *file = fopen(path, "rb");
    check(file ? CL_SUCCESS : CL_INVALID_VALUE, path);
    size_t used = (size_t)sprintf(text, "%s", setting("PREFIX", ""));
    text[used + fread(text + used, 1, sizeof text - used - 1, file)] = '\0';
    fclose(file);
    return text;
}

static struct buffer fill_buffer(const char *kind, size_t count)
{
    struct buffer buffer = {new_buffer(4 * count, NULL), count, !strcmp(kind, "floats")};
    union { int whole; float real; } *data = calloc(count, 4);
    for (size_t i = 0; strcmp(kind, "zeros") && i < count; i++)
        if (buffer.is_float)
            data[i].real = (float)i;
        else
            data[i].whole = (int)i;
    CHECK(clEnqueueWriteBuffer(queue, buffer.handle, CL_TRUE, 0, 4 * count, data, 0, NULL, NULL));
    free(data);
    return buffer;
}

static struct buffer set_argument(cl_kernel kernel, cl_uint index, char *text)
{
    struct buffer buffer = {0};
    const char *kind = strsep(&text, ":");
    if (!strcmp(kind, "int")) {
        CHECK(clSetKernelArg(kernel, index, 4, &(int){atoi(text)}));
    } else if (!strcmp(kind, "float")) {
        CHECK(clSetKernelArg(kernel, index, 4, &(float){strtof(text, NULL)}));
    } else if (!strcmp(kind, "local")) {
        CHECK(clSetKernelArg(kernel, index, (size_t)atol(text), NULL));
    } else {
        if (strcmp(kind, "null"))
            buffer = fill_buffer(kind, (size_t)atol(text));
        CHECK(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer.handle));
    }
    return buffer;
}

static void print_buffer(int index, struct buffer buffer)
{
    union { int whole; float real; } data[PRINTED];
    size_t count = buffer.count < PRINTED ? buffer.count : PRINTED;
    CHECK(clEnqueueReadBuffer(queue, buffer.handle, CL_TRUE, 0, 4 * count, data, 0, NULL, NULL));
    printf("argument %d:", index);
    for (size_t i = 0; i < count; i++)
        if (buffer.is_float)
            printf(" %g", data[i].real);
        else
            printf(" %d", data[i].whole);
    printf("\n");
}

int main(int argc, char **argv)
{
    size_t global[3], local[3];
    struct buffer buffers[MAX_ARGUMENTS];
    int argument_count = argc - 5, launches = atoi(setting("LAUNCHES", "1"));
    int dimensions = sscanf(argv[3], "%zu,%zu,%zu", global, global + 1, global + 2);
    int has_local = sscanf(argv[4], "%zu,%zu,%zu", local, local + 1, local + 2) > 0;

    open_device(0);
    cl_kernel kernel = build_kernel(read_source(argv[1]), setting("OPTIONS", ""), argv[2]);
    for (int i = 0; i < argument_count; i++)
        buffers[i] = set_argument(kernel, (cl_uint)i, argv[5 + i]);
    for (int round = 0; round < launches; round++)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, (cl_uint)dimensions, NULL, global,
                                     has_local ? local : NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
    for (int i = 0; i < argument_count; i++)
        if (buffers[i].handle)
            print_buffer(i, buffers[i]);
    return atoi(setting("EXIT", "0"));
}
