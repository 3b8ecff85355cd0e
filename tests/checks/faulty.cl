kernel void unguarded(global const int *in, global int *out, int n)
{
    int i = get_global_id(0);
    int value = in[i];
    out[i] = value + n;
}

kernel void two_bugs(global int *flag, global int *out)
{
    int i = get_global_id(0);
    flag[0] = i;
    out[i] = 100 / (i - 3);
}

kernel void endless(global int *flag)
{
    while (((volatile global int *)flag)[0] == 0)
        flag[1 + get_global_id(0)]++;
}
