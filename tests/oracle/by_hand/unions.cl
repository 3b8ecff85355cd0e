typedef union { int word; uchar bytes[8]; float real; } Bits;
typedef struct { uchar tag; union { int i; struct { short low, high; }; }; } Tagged;
typedef struct __attribute__((packed)) { uchar a; int b; ushort c; } Packed;
typedef struct { uchar a; int b __attribute__((aligned(16))); } Spread;
enum Wide { SMALL = 1, LARGE = 0x80000000u };

KERNEL {
    Bits bits;
    bits.real = 1.0f;
    //? bits.word => 1065353216
    //? bits.bytes[5] => unknown
    Tagged tagged;
    tagged.high = 1;
    //? tagged.i => unknown
    tagged.low = 2;
    //? tagged.i => 65538
    //? tagged.tag => <uninitialized>
    Packed packed[2] = {{1, 2, 3}, {4, 5, 6}};
    packed[in[1]].b += 70000;
    //? packed[1].b + packed[1].c => 70011
    //? sizeof(Packed) => 7
    Spread spread = {1, 2};
    spread.b++;
    //? spread.b => 3
    enum Wide wide = LARGE;
    //? (long)wide => 2147483648
    struct Inner { int x; } first = {1}, second;
    second = first;
    {
        struct Inner { float y, x; } third = {2, 3};
        third.x++;
        //? third => {y = 2, x = 4}
    }
    //? second => {x = 1}
    struct { int n; } nameless = {4}, *to_nameless = &nameless;
    to_nameless->n *= 2;
    //? nameless.n => 8
    typedef float Bits;
    Bits retyped = 1.5f;
    retyped += 1;
    //? retyped => 2.5
}
