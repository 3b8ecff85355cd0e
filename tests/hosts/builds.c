/* Builds a file as often as it is told to.
 *
 *   builds FILE STEP...
 *
 *   build:OPTIONS      builds, and prints the status, the options and the log
 *   callback:OPTIONS   the same, with a callback
 *   link:OPTIONS       compiles, with the header given.h in memory, and links
 *   reload:OPTIONS     builds the last program's binary
 *   launch:KERNEL,SIZE runs one group on a buffer and the number 1, and prints the status
 *   shell:COMMAND
 *   kill               ends by SIGKILL
 */
#include <signal.h>

#include "host.h"

static char source[1 << 20], text[1 << 20];
static cl_program program;

static cl_program from_text(const char *given)
{
    cl_program made = clCreateProgramWithSource(context, 1, &given, NULL, &status);
    check(status, "clCreateProgramWithSource");
    return made;
}

static void show(cl_int result)
{
    printf("status %d\n", result);
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    printf("options <%s>\n", text);
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    printf("log <<<%s>>>\n", text);
}

static void on_built(cl_program built, void *word)
{
    printf("%s\n", built == program ? (char *)word : "another program");
}

static void compile_and_link(const char *options)
{
    cl_program unit = from_text(source), header = from_text("#define GIVEN 7\n");
    const char *name = "given.h";
    CHECK(clCompileProgram(unit, 1, &device, options, 1, &header, &name, NULL, NULL));
    program = clLinkProgram(context, 1, &device, "", 1, &unit, NULL, NULL, &status);
    show(status);
}

static void reload(const char *options)
{
    size_t size;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &status);
    check(status, "clCreateProgramWithBinary");
    show(clBuildProgram(program, 1, &device, options, NULL, NULL));
}

static void launch(char *what)
{
    static float zeros[1 << 16];
    cl_kernel kernel = clCreateKernel(program, strsep(&what, ","), &status);
    check(status, "clCreateKernel");
    size_t size = (size_t)atol(what);
    cl_mem buffer = new_buffer(sizeof zeros, zeros);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof(int), &(int){1}));
    printf("launch %d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[1], "rb");
    check(file && fread(source, 1, sizeof source - 1, file) ? CL_SUCCESS : CL_INVALID_VALUE, argv[1]);
    setvbuf(stdout, NULL, _IONBF, 0);
    open_device(0);
    for (int i = 2; i < argc; i++) {
        char *value = argv[i], *step = strsep(&value, ":");
        program_notify notify = strcmp(step, "callback") ? NULL : on_built;
        if (notify || !strcmp(step, "build")) {
            program = from_text(source);
            show(clBuildProgram(program, 1, &device, value, notify, notify ? "called back" : NULL));
        } else if (!strcmp(step, "link")) {
            compile_and_link(value);
        } else if (!strcmp(step, "reload")) {
            reload(value);
        } else if (!strcmp(step, "launch")) {
            launch(value);
        } else if (!strcmp(step, "shell")) {
            CHECK(system(value));
        } else {
            raise(SIGKILL);
        }
    }
    return 0;
}
