// Variables that are reached through a pointer before their declaration has run, or without it.
static int prime(int *p) {
    *p = 3;
    //? *p => 3
    return *p + 1;
}

KERNEL {
    int bystander = 1;
    int own = prime(&own);
    //? own * 10 + bystander => 41
    float part = modf(2.5f, &part);
    //? part + bystander => 1.5
    if (in[1])
        goto deep;
    {
        int hidden;
        {
            int hidden;
        deep:
            hidden = 1;
        }
        *&hidden = 2;
        //? hidden * 10 + bystander => 21
    }
    if (in[1])
        goto past;
    local int tile[4];
    constant int table[2] = {5, 6};
past:
    tile[get_local_id(0)] = table[in[1]];
    //? tile[1] * 10 + bystander => 61
    //? table[1] => 6 or unknown
}
