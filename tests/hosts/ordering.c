/* Launches whose order with the host's own steps a recorder could get wrong: `ordering CASE`.
 *
 * Each launch adds 1 to every element. Most cases upload 100, 101, ... first.
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

enum { CL_PROFILING_COMMAND_START = 0x1282 };

static const char *SOURCE = "__kernel void bump(__global int *a) { a[get_global_id(0)] += 1; }";
static const size_t COUNT = 4;
static int upload[4] = {100, 101, 102, 103};
static cl_kernel kernel;
static cl_mem buffer;
static sem_t done;

static void start(cl_command_queue_properties properties)
{
    open_device(properties);
    kernel = build_kernel(SOURCE, "", "bump");
    buffer = new_buffer(sizeof upload, (int[4]){0});
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
}

static cl_event launch(cl_event after)
{
    cl_event event;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &COUNT, NULL, after != NULL,
                                 after ? &after : NULL, &event));
    return event;
}

static cl_event write_after(cl_command_queue to, const int *data, cl_event after)
{
    cl_event event;
    CHECK(clEnqueueWriteBuffer(to, buffer, CL_FALSE, 0, sizeof upload, data, 1, &after, &event));
    return event;
}

static void print_after(cl_event after)
{
    int data[4];
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, after != NULL,
                              after ? &after : NULL, NULL));
    printf("%d %d %d %d\n", data[0], data[1], data[2], data[3]);
}

static void behind_user_event(cl_command_queue_properties properties)
{
    start(properties | CL_QUEUE_PROFILING_ENABLE);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event last = launch(launch(write_after(queue, upload, gate)));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    print_after(last);
    cl_uint type;
    cl_ulong began, ended;
    CHECK(clGetEventInfo(last, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    CHECK(clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_START, sizeof began, &began, NULL));
    CHECK(clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof ended, &ended, NULL));
    printf("type %#x, %s\n", type, began && began <= ended ? "timed" : "not timed");
}

static void overwritten_from_another_queue(void)
{
    static const int zeros[4];
    start(0);
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event cleared = write_after(other, zeros, launch(write_after(queue, upload, gate)));
    CHECK(clFlush(other));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    print_after(cleared);
}

static void exit_at_once(void)
{
    start(0);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event run = launch(write_after(queue, upload, gate));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &run));
    _exit(0);
}

static void cancelled(void)
{
    start(0);
    cl_event gate = clCreateUserEvent(context, NULL), run = launch(gate);
    CHECK(clSetUserEventStatus(gate, -1));
    printf("%d\n", clWaitForEvents(1, &run) < 0);
    /* The first queue may be of no more use. */
    queue = clCreateCommandQueue(context, device, 0, NULL);
    print_after(launch(NULL));
}

static void launch_again(cl_event event, cl_int state, void *unused)
{
    launch(NULL);
    CHECK(clFlush(queue));
    sem_post(&done);
}

static void from_callback(void)
{
    start(0);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event first = launch(write_after(queue, upload, gate));
    CHECK(clSetEventCallback(first, CL_COMPLETE, launch_again, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFlush(queue));
    sem_wait(&done);
    print_after(NULL);
}

static void *in_own_context(void *first)
{
    int value = (int)(intptr_t)first;
    cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue line = clCreateCommandQueue(own, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(own, 1, &SOURCE, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel bump;
    CHECK(clCreateKernelsInProgram(program, 1, &bump, NULL));
    cl_mem one = clCreateBuffer(own, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
    CHECK(clSetKernelArg(bump, 0, sizeof one, &one));
    for (int i = 0; i < 10; i++)
        CHECK(clEnqueueTask(line, bump, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(line, one, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    return (void *)(intptr_t)value;
}

static void in_threads(void)
{
    pthread_t threads[4];
    open_device(0);
    for (intptr_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, in_own_context, (void *)(i * 10));
    for (int i = 0; i < 4; i++) {
        void *value;
        pthread_join(threads[i], &value);
        printf("%d\n", (int)(intptr_t)value);
    }
}

static void *launch_ten(void *own)
{
    for (int i = 0; i < 10; i++)
        CHECK(clEnqueueNDRangeKernel(queue, own, 1, NULL, &COUNT, NULL, 0, NULL, NULL));
    return NULL;
}

static void threads_on_one_queue(void)
{
    pthread_t thread;
    start(0);
    cl_kernel second = build_kernel(SOURCE, "", "bump");
    CHECK(clSetKernelArg(second, 0, sizeof buffer, &buffer));
    pthread_create(&thread, NULL, launch_ten, second);
    launch_ten(kernel);
    pthread_join(thread, NULL);
    print_after(NULL);
}

static void in_child_then_parent(void)
{
    pid_t child = fork();
    if (child)
        waitpid(child, NULL, 0);
    start(0);
    print_after(launch(NULL));
}

/* Waits for a line of input between its launches. */
static void in_two_steps(void)
{
    start(0);
    print_after(launch(NULL));
    fflush(stdout);
    getchar();
    print_after(launch(NULL));
}

static void refused_launch(void)
{
    const size_t too_large = 1 << 20;
    start(0);
    printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &too_large, &too_large, 0, NULL,
                                          NULL) < 0);
    print_after(launch(NULL));
}

int main(int argc, char **argv)
{
    sem_init(&done, 0, 0);
    if (!strcmp(argv[1], "user-event"))
        behind_user_event(0);
    else if (!strcmp(argv[1], "out-of-order"))
        behind_user_event(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    else if (!strcmp(argv[1], "overwritten"))
        overwritten_from_another_queue();
    else if (!strcmp(argv[1], "exit"))
        exit_at_once();
    else if (!strcmp(argv[1], "cancelled"))
        cancelled();
    else if (!strcmp(argv[1], "callback"))
        from_callback();
    else if (!strcmp(argv[1], "threads"))
        in_threads();
    else if (!strcmp(argv[1], "one-queue"))
        threads_on_one_queue();
    else if (!strcmp(argv[1], "fork"))
        in_child_then_parent();
    else if (!strcmp(argv[1], "steps"))
        in_two_steps();
    else
        refused_launch();
    return 0;
}
