/* Add options to a build, and hide them and their effects from the program.
 *
 * NVIDIA's driver says nothing for -cl-nv-verbose when its compile cache has the program. A macro
 * that was never defined before makes it compile.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "compiler.h"

#define VERBOSE "-cl-nv-verbose"

char *extend_options(const struct api *api, const struct devices *devices, const char *options,
                     bool is_link, struct program *program)
{
    options = options ?: "";
    const bool asks = strstr(options, VERBOSE), wants_lines = control->inspects & INSPECT_LINES;
    if (!asks && !control->inspects)
        return NULL;
    char macro[80] = "", *extended;
    const char *lines = "";
    if (is_of_platform(api, devices, "NVIDIA")) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        snprintf(macro, sizeof macro, " -DLANESCOPE_BUILD_%d_%lld_%ld", getpid(),
                 (long long)now.tv_sec, now.tv_nsec);
        program->hides_report = !asks;
        lines = " -nv-line-info";
    } else if (is_of_platform(api, devices, "Portable")) {
        lines = " -g";
    }
    if (asprintf(&extended, "%s%s%s%s", options, is_link ? "" : macro,
                 program->hides_report ? " " VERBOSE : "", wants_lines && !is_link ? lines : "") < 0)
        return NULL;
    program->added_length = strlen(extended) - strlen(options);
    if (program->added_length)
        return extended;
    free(extended);
    return NULL;
}

static void remove_report(char *log)
{
    char *kept = log;
    for (const char *line = log, *end; *line; line = end) {
        end = strchrnul(line, '\n');
        end += *end != '\0';
        size_t length = (size_t)(end - line);
        if (strncmp(line, "ptxas info", 10) && !memmem(line, length, " bytes stack frame, ", 20))
            kept = (char *)memmove(kept, line, length) + length;
    }
    *kept = '\0';
}

cl_int on_clGetProgramBuildInfo(const struct api *api, cl_program program, cl_device_id device,
                                cl_program_build_info name, size_t size, void *value,
                                size_t *size_ret)
{
    struct object object;
    bool is_changed = recall(PROGRAM, program, &object) &&
                      ((name == CL_PROGRAM_BUILD_OPTIONS && object.program.added_length) ||
                       (name == CL_PROGRAM_BUILD_LOG && object.program.hides_report));
    char *text = is_changed ? build_text(api, program, device, name) : NULL;
    if (!text)
        return api->clGetProgramBuildInfo(program, device, name, size, value, size_ret);
    size_t length = strlen(text), added = object.program.added_length;
    if (name == CL_PROGRAM_BUILD_LOG)
        remove_report(text);
    else
        text[length > added ? length - added : 0] = '\0';
    length = strlen(text) + 1;
    cl_int status = value && size < length ? CL_INVALID_VALUE : CL_SUCCESS;
    if (value && status == CL_SUCCESS)
        memcpy(value, text, length);
    if (size_ret)
        *size_ret = length;
    free(text);
    return status;
}
