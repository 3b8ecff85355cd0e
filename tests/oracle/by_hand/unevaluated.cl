KERNEL {
    global int *cell = out + get_global_id(0) * 16;
    int x = 1, size = sizeof(cell[0] = in[3]);
    //? cell[0] => 0
    __typeof__(x++) same = 2;
    //? x => 1
    int kept = x ?: (same = 3);
    //? same => 2
    kept = x ?: in[5];
    //? in[5] => 5
    int a = 4, b = 5, c = 6, d = 7;
    kept = __builtin_choose_expr(1, 8, a = 9);
    //? a => 4
    kept = __builtin_constant_p(b++);
    //? b => 5
    int replaced[2] = {[0] = c++, [0] = 1};
    cell[1] = c;
    //? c - cell[1] => 0
    int excess[1] = {1, d++};
    cell[2] = d;
    //? d - cell[2] => 0
    kept = _Generic(x++, int: 1, default: x--);
    cell[3] = x;
    //? x - cell[3] => 0
}
