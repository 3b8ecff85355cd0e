#define SLOTS 16

// A sensor's unread readings lie in a ring, from the slot `head` up to the slot before `tail`.
typedef struct {
    uint head, tail;
    float readings[SLOTS];
} Queue;

kernel void smooth(global const Queue *queues, global float *levels)
{
    int sensor = get_global_id(0);
    global const Queue *queue = &queues[sensor];
    float level = levels[sensor];
    for (uint at = queue->head; at != queue->tail; at++)
        level += (queue->readings[at % SLOTS] - level) / 4;
    levels[sensor] = level;
}
