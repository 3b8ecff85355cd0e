/* A driver that stands for the embedded PoCL.
 *
 * PyOpenCL's loader finds the PoCL beside it by itself, and would list it twice if it were also
 * registered. So this library is registered instead: it answers every loader but that one.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "processor.h"

static bool stat_folder(const char *file, struct stat *status)
{
    const char *slash = strrchr(file, '/');
    char *folder = slash ? strndup(file, (size_t)(slash - file)) : NULL;
    bool found = folder && stat(folder, status) == 0;
    free(folder);
    return found;
}

static bool lies_beside(const void *code, const char *file)
{
    Dl_info module;
    struct stat one, other;
    return dladdr(code, &module) && stat_folder(module.dli_fname, &one) &&
           stat_folder(file, &other) && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* A loader reaches a driver through this function alone (cl_khr_icd). */
__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name)
{
    const char *path = getenv("LANESCOPE_EMBEDDED_DRIVER");
    void *driver = path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
    void *(*find)(const char *) = driver ? dlsym(driver, "clGetExtensionFunctionAddress") : NULL;
    if (!find) return NULL;
    name_the_processor(driver);
    if (getenv("PYOPENCL_HOME") && lies_beside(__builtin_return_address(0), path)) return NULL;
    return find(name);
}
