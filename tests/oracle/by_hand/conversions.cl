static uchar narrow(uchar x) { return x + 200; }

KERNEL {
    bool flag = in[2];
    //? flag => true
    flag += 1;
    //? (int)flag => 1
    flag--;
    flag--;
    //? (int)flag => 1
    uchar small = 255;
    int was = small++;
    //? was * 1000 + small => 255000
    int chained = small = 300;
    //? chained => 44
    int truncated = 7;
    truncated *= 1.5f;
    //? truncated => 10
    float real = 16777216.0f;
    real++;
    //? real == 16777216.0f => 1 or true
    float zero = -0.0f;
    //? as_uint(zero) => 2147483648
    float payload = as_float(0x7fc00123);
    //? as_uint(payload) => 2143289635
    int result = narrow(in[100] + 256);
    //? result => 44
    int4 splat = 3;
    splat = small;
    splat++;
    //? splat => {45, 45, 45, 45}
    int braced = {5};
    const volatile int both = 6;
    //? braced + both => 11
    char text[6] = "ab";
    //? text[1] + text[5] => 98
    int unevaluated = sizeof(braced++) + vec_step(splat);
    //? braced * 10 + unevaluated => 58
    int first = 1, second = first++ + 1, third = first * second;
    //? first * 100 + second * 10 + third => 224
    (__extension__ third)++;
    *&__extension__ second = 8;
    //? second * 10 + third => 85
    int elvis = first++ ?: 9;
    //? elvis * 10 + first => 23
}
