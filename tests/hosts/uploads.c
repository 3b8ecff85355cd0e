/* Writes to a buffer twice, from a thread of its own, and then makes a call that fails. */
#include <pthread.h>

#include "host.h"

static cl_mem buffer;

static void upload(int first)
{
    int data[4] = {first, first + 1, first + 2, first + 3};
    int secret = 4200 + first;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    printf("%d\n", secret);
}

static void *upload_twice(void *unused)
{
    upload(10);
    upload(20);
    return NULL;
}

int main(void)
{
    open_device(0);
    CHECK(clReleaseMemObject(new_buffer(64, NULL)));
    buffer = new_buffer(16, (int[4]){1, 2, 3, 4});
    pthread_t thread;
    pthread_create(&thread, NULL, upload_twice, NULL);
    pthread_join(thread, NULL);
    char past_the_end[16];
    return !clEnqueueReadBuffer(queue, buffer, CL_TRUE, 8, 16, past_the_end, 0, NULL, NULL);
}
