typedef struct { int a; short b[2]; } Pair;
typedef struct { int *target; global int *cell; } Holder;

static void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }

KERNEL {
    int me = get_global_id(0) * 16;
    alias[me] = 7;
    //? out[me] => 7
    ((global uchar *)out)[me * 4 + 1] = 1;
    //? alias[me] => 263
    *(global int4 *)(out + me + 4) = (int4)(1, 2, 3, 4);
    ((global int4 *)(out + me))[1].zx = (int2)(8, 9);
    //? out[me + 4]@4 => {9, 2, 8, 4}

    int x = 0x01020304;
    ((uchar *)&x)[2] = 0;
    //? x => 16777988
    ulong address = (ulong)&x;
    *(int *)address = 5;
    //? x => 5
    void *erased = &x;
    *(int *)erased += 1;
    //? x => 6
    Holder holder = {&x, out + me + 1};
    Holder copy = holder;
    *copy.target = 11;
    *copy.cell = 12;
    //? x => 11
    //? *holder.cell => 12

    int row[4] = {1, 2, 3, 4};
    int *end = row + 4;
    end[-1] = 40;
    2[row] = 30;
    swap(row, row + 1);
    swap(row, row);
    //? row => {2, 1, 30, 40}
    //? end[-2] => 30
    int *pointers[2] = {&x, row};
    *pointers[in[1]] = 21;
    *(in[0] ? row : &x) = 22;
    //? row[0] + x => 43
    int grid[2][3] = {1, 2, 3, 4};
    int (*second)[3] = grid + 1;
    (*second)[2] = 6;
    //? grid => {{1, 2, 3}, {4, 0, 6}}
    Pair pair = {1, {2, 3}};
    short *inside = pair.b;
    *++inside = 4;
    (&pair)->a--;
    //? pair => {a = 0, b = {2, 4}}
}
