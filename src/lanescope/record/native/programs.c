/* Tell lanescope of each program and build. A build is told before the compiler starts.
 *
 * A program stays in the table until its handle is used again, since kernels outlive its release.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "channel.h"
#include "objects.h"

#define MAX_DEVICES 64

static struct program recall_program(cl_program handle)
{
    struct object object;
    return recall(PROGRAM, handle, &object) ? object.program : (struct program){-1, -1, 0};
}

static void remember_program(cl_program handle, int64_t origin, int64_t build)
{
    remember(&(struct object){.kind = PROGRAM, .handle = handle, .program = {origin, build, 0}});
}

static cl_program report_origin(cl_program program, const char *form, cl_uint count,
                                const char *const *pieces, const size_t *lengths)
{
    if (!program)
        return NULL;
    struct message message;
    message_open(&message, "origin");
    put_string(&message, "form", form);
    for (cl_uint i = 0; i < count; i++)
        attach(&message, pieces[i], lengths && lengths[i] ? lengths[i] : strlen(pieces[i]));
    remember_program(program, exchange(&message), -1);
    return program;
}

cl_program on_clCreateProgramWithSource(const struct api *api, cl_context context, cl_uint count,
                                        const char **strings, const size_t *lengths, cl_int *error)
{
    cl_program program = api->clCreateProgramWithSource(context, count, strings, lengths, error);
    return report_origin(program, "source", count, strings, lengths);
}

cl_program on_clCreateProgramWithBinary(const struct api *api, cl_context context, cl_uint count,
                                        const cl_device_id *devices, const size_t *lengths,
                                        const unsigned char **binaries, cl_int *statuses,
                                        cl_int *error)
{
    cl_program program =
        api->clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, error);
    return report_origin(program, "binary", count, (const char *const *)binaries, lengths);
}

cl_program on_clCreateProgramWithIL(const struct api *api, cl_context context, const void *il,
                                    size_t length, cl_int *error)
{
    cl_program program = api->clCreateProgramWithIL(context, il, length, error);
    return report_origin(program, "il", 0, NULL, NULL);
}

cl_program on_clCreateProgramWithBuiltInKernels(const struct api *api, cl_context context,
                                                cl_uint count, const cl_device_id *devices,
                                                const char *names, cl_int *error)
{
    cl_program program =
        api->clCreateProgramWithBuiltInKernels(context, count, devices, names, error);
    return report_origin(program, "built-in", 0, NULL, NULL);
}

static void report_failure(const struct api *api, cl_program program, int64_t build, cl_int status)
{
    cl_device_id devices[MAX_DEVICES];
    char *logs[MAX_DEVICES] = {0};
    size_t size = 0, length;
    if (!program ||
        api->clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &size))
        size = 0;
    struct message message;
    message_open(&message, "build_failed");
    put(&message, ",\"build\":%" PRId64 ",\"status\":%d", build, status);
    for (size_t i = 0; i < size / sizeof *devices; i++)
        if (!api->clGetProgramBuildInfo(program, devices[i], CL_PROGRAM_BUILD_LOG, 0, NULL,
                                        &length) &&
            (logs[i] = calloc(length + 1, 1)) &&
            !api->clGetProgramBuildInfo(program, devices[i], CL_PROGRAM_BUILD_LOG, length, logs[i],
                                        NULL))
            attach(&message, logs[i], strlen(logs[i]));
    exchange(&message);
    for (size_t i = 0; i < MAX_DEVICES; i++)
        free(logs[i]);
}

static int64_t report_build(cl_program program, const char *options, cl_uint header_count,
                            const cl_program *headers, const char **names)
{
    int64_t origin = recall_program(program).origin;
    struct message message;
    message_open(&message, "build");
    put(&message, ",\"origin\":%" PRId64 ",\"headers\":[", origin);
    for (cl_uint i = 0; headers && names && i < header_count; i++) {
        put(&message, "%s{\"origin\":%" PRId64, i ? "," : "", recall_program(headers[i]).origin);
        put_string(&message, "name", names[i] ? names[i] : "");
        put(&message, "}");
    }
    put(&message, "]");
    put_string(&message, "options", options ? options : "");
    int64_t build = exchange(&message);
    /* The program's callback may launch kernels before the build returns. */
    remember_program(program, origin, build);
    return build;
}

/* A rebuild that is refused, as it is while kernels exist, leaves the old build in force. */
static cl_int end_build(const struct api *api, cl_program program, int64_t build, cl_int status,
                        struct program earlier)
{
    if (status != CL_SUCCESS) {
        remember(&(struct object){.kind = PROGRAM, .handle = program, .program = earlier});
        report_failure(api, program, build, status);
    }
    return status;
}

cl_int on_clBuildProgram(const struct api *api, cl_program program, cl_uint count,
                         const cl_device_id *devices, const char *options, program_notify notify,
                         void *data)
{
    struct program earlier = recall_program(program);
    int64_t build = report_build(program, options, 0, NULL, NULL);
    cl_int status = api->clBuildProgram(program, count, devices, options, notify, data);
    return end_build(api, program, build, status, earlier);
}

cl_int on_clCompileProgram(const struct api *api, cl_program program, cl_uint count,
                           const cl_device_id *devices, const char *options, cl_uint header_count,
                           const cl_program *headers, const char **names, program_notify notify,
                           void *data)
{
    struct program earlier = recall_program(program);
    int64_t build = report_build(program, options, header_count, headers, names);
    cl_int status = api->clCompileProgram(program, count, devices, options, header_count, headers,
                                          names, notify, data);
    return end_build(api, program, build, status, earlier);
}

cl_program on_clLinkProgram(const struct api *api, cl_context context, cl_uint count,
                            const cl_device_id *devices, const char *options, cl_uint input_count,
                            const cl_program *inputs, program_notify notify, void *data,
                            cl_int *error)
{
    struct message message;
    message_open(&message, "link");
    put(&message, ",\"inputs\":[");
    for (cl_uint i = 0; inputs && i < input_count; i++) {
        struct program input = recall_program(inputs[i]);
        put(&message, "%s[%" PRId64 ",%" PRId64 "]", i ? "," : "", input.origin, input.build);
    }
    put(&message, "]");
    put_string(&message, "options", options ? options : "");
    int64_t build = exchange(&message);
    cl_program program = api->clLinkProgram(context, count, devices, options, input_count, inputs,
                                            notify, data, error);
    if (program)
        remember_program(program, -1, build);
    if (*error != CL_SUCCESS)
        report_failure(api, program, build, *error);
    return program;
}

/* A program that asks for its binaries may cache them, and never show the source again. */
cl_int on_clGetProgramInfo(const struct api *api, cl_program program, cl_program_info name,
                           size_t size, void *value, size_t *size_ret)
{
    cl_int status = api->clGetProgramInfo(program, name, size, value, size_ret);
    size_t sizes[MAX_DEVICES], used;
    if (status != CL_SUCCESS || name != CL_PROGRAM_BINARIES || !value ||
        api->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &used))
        return status;
    unsigned char **binaries = value;
    struct message message;
    message_open(&message, "binaries");
    put(&message, ",\"build\":%" PRId64, recall_program(program).build);
    for (size_t i = 0; i < used / sizeof *sizes && i < size / sizeof *binaries; i++)
        if (binaries[i] && sizes[i])
            attach(&message, binaries[i], sizes[i]);
    exchange(&message);
    return status;
}
