/* Compiles a kernel with NVRTC in each of some threads, and prints whether the PTX is for debugging:
 * `compiles THREADS`. It opens the library named by -DNVRTC at run time, as most hosts do.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(name, ...)                                                                            \
    if (((int (*)())dlsym(nvrtc, #name))(__VA_ARGS__))                                             \
    exit(70)

static const char SOURCE[] = "#include \"step.h\"\n"
                             "template <class T> __global__ void bump(T *a) { a[0] += STEP; }\n";
static void *nvrtc;

static void *compile(void *unused)
{
    void *program;
    size_t size;
    CALL(nvrtcCreateProgram, &program, SOURCE, "bump.cu", 1, &(const char *){"#define STEP 1\n"},
         &(const char *){"step.h"});
    CALL(nvrtcAddNameExpression, program, "bump<int>");
    CALL(nvrtcCompileProgram, program, 1, &(const char *){"-lineinfo"});
    CALL(nvrtcGetPTXSize, program, &size);
    char *ptx = malloc(size);
    CALL(nvrtcGetPTX, program, ptx);
    puts(strstr(ptx, ", debug") ? "debug" : "plain");
    free(ptx);
    CALL(nvrtcDestroyProgram, &program);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[8];
    int count = atoi(argv[1]);
    nvrtc = dlopen(NVRTC, RTLD_NOW);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, compile, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
