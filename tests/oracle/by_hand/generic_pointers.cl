// options: -cl-std=CL3.0
#ifndef __opencl_c_generic_address_space
#define to_private(pointer) (pointer)
#define to_global(pointer) (pointer)
#define ANYWHERE global
#else
#define ANYWHERE
#endif

KERNEL {
    int x = 0, *own = &x;
    ANYWHERE int *cell = out + get_global_id(0);
    *cell = 4;
    //? out[1] => 4
    *to_global(cell) += 1;
    //? out[1] => 5
    *to_private(own) = 6;
    //? x => 6
    to_private(own)[0]++;
    //? x => 7
}
