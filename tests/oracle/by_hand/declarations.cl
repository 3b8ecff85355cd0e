typedef struct { const int key; int value; } Entry;

KERNEL {
    Entry entry = ((global Entry *)in)[1];
    //? entry => {key = 2, value = 3}
    int (wrapped) = 3, *const fixed = &wrapped, after = *fixed + 1;
    //? after => 4
    enum { RED, GREEN = 5 } colour = GREEN, other = RED;
    //? colour + other => 5
}
