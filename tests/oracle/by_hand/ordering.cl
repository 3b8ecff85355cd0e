// Two accesses to one place in one expression, with a sequence point or a call between them.
KERNEL {
    global int *cell = out + get_global_id(0) * 16;
    int won = cell[0] == 0 && atomic_cmpxchg(cell, 0, 7) == 0;
    //? cell[0] => 7
    int found = cell[1] ? 0 : atomic_inc(cell + 1);
    //? cell[1] => 1
    cell[2] || (won && (cell[2] = 2));
    //? cell[2] => 2
    found = cell[3] + atomic_add(cell + 3, 3);
    //? cell[3] => 3
    int x;
    (x = 1) && (x = 2, 1);
    //? x => 2
    float whole;
    (whole = 9) > 0 ? modf(2.5f, &whole) : 0;
    //? whole => 2
    global float *real = (global float *)cell + 4;
    float sum = *real + modf(3.5f, real);
    //? *real => 3
    int both[2] = {cell[5], (cell[5] = 5, 0)};
    //? cell[5] => 5
    cell[6] = cell[6] + 1, cell[6] *= 6;
    //? cell[6] => 6
}
