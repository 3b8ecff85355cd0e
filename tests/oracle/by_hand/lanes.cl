KERNEL {
    int me = get_global_id(0) * 16;
    int4 v;
    v.y = 2;
    //? v.y => 2
    //? v.x => <uninitialized>
    v.xzw = (int3)(1, 3, 4);
    v.xy = v.yx;
    //? v => {2, 1, 3, 4}
    v.hi.lo = 9;
    v.wzyx.xy += (int2)(10, 20);
    //? v => {2, 1, 29, 14}
    (v).odd++;
    v[in[2]] = 5;
    //? v => {2, 2, 5, 15}
    ((int *)&v)[3] = 6;
    //? v.w => 6
    int4 rows[2] = {0, 0};
    int i = 0;
    rows[i++].yz = (int2)(1, 2);
    //? rows[0].z * 10 + i => 21
    int3 three = (int3)(1, 2, 3);
    three.hi = (int2)(7, 8);
    //? three => {1, 2, 7}
    uchar16 wide = 0;
    wide.sF0 = (uchar2)(15, 1);
    wide.even.hi.y = 10;
    //? wide.sf + wide.s0 * 100 + wide.sa * 1000 => 10115
    int4 chosen = v > 4 ? v : -v;
    //? chosen => {-2, -2, 5, 6}

    out[me + 3] = 99;
    vstore3(three, 0, out + me);
    //? out[me]@4 => {1, 2, 7, 99}
    vstore_half(1.0f, 1, (global half *)(out + me + 4));
    //? out[me + 4] => 1006632960
    vstorea_half3((float3)(1.0f, 2.0f, 1.0f), 1, (global half *)(out + me + 8));
    //? out[me + 10] => 1073757184
    //? out[me + 9] => 0
    vstore_half3_rtz((float3)(1.0f, 2.0f, 1.0f), 1, (global half *)(out + me + 12));
    //? out[me + 13] => 1006632960
    int spill[5];
    vstore2((int2)(1, 2), 1, spill + 1);
    //? spill[3]@2 => {1, 2}
    //? spill[2] => <uninitialized>

    float cosine, sine = sincos(0.0f * in[1], &cosine);
    //? cosine => 1
    int quotient, exponent;
    float rest = remquo(7.0f, 2.0f, &quotient);
    //? quotient => 4
    frexp(8.0f, &exponent);
    //? exponent => 4
}
