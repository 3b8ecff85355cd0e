/* Most hosts open NVRTC at run time, so dlsym must hand out the shim's functions too. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "nvrtc.h"

typedef void *lookup(void *, const char *);

/* The first NVRTC that the program uses. Any other is left alone. */
static void *_Atomic followed;

static lookup *real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    static lookup *_Atomic found;
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++)
        found = (lookup *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

static int find_nvrtc(struct dl_phdr_info *module, size_t size, void *path)
{
    (void)size;
    const char *slash = strrchr(module->dlpi_name, '/');
    const char *name = slash ? slash + 1 : module->dlpi_name;
    if (strncmp(name, "libnvrtc", 8) || strstr(name, "builtins"))
        return 0;
    *(const char **)path = module->dlpi_name;
    return 1;
}

void *real_function(const char *name)
{
    const char *path;
    if (!followed && dl_iterate_phdr(find_nvrtc, &path))
        followed = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    return followed ? real_dlsym()(followed, name) : NULL;
}

static void *own_function(const char *name)
{
#define OWN(function)                                                                              \
    if (!strcmp(name, #function))                                                                  \
        return function;
    GETTERS(OWN)
    OWN(nvrtcAddNameExpression)
    OWN(nvrtcCompileProgram)
    OWN(nvrtcCreateProgram)
    OWN(nvrtcDestroyProgram)
    return NULL;
}

__attribute__((noinline)) static void *substitute(void *library, const char *name)
{
    void *real = real_function(name), *own = own_function(name);
    void *found = real_dlsym()(library, name);
    if (found == own && !real)
        return real_dlsym()(RTLD_NEXT, name);
    return found && found == real ? own : found;
}

/* No library call comes first: sanitizers call dlsym before their strcmp works. */
static bool is_nvrtc(const char *name)
{
    return name[0] == 'n' && name[1] == 'v' && name[2] == 'r' && name[3] == 't' && name[4] == 'c';
}

EXPORTED void *dlsym(void *library, const char *name)
{
    if (library != RTLD_NEXT && is_nvrtc(name) && own_function(name))
        return substitute(library, name);
    /* This must be a jump, since dlsym's answer depends on who calls it. setup.py sees to that. */
    return real_dlsym()(library, name);
}
