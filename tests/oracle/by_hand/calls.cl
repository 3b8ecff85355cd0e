typedef struct { int a[3]; } Triple;

static int later(int renamed);
static int nothing() { return 3; }
__attribute__((overloadable)) int twice(int x) { return 2 * x; }
__attribute__((overloadable)) float twice(float x) { return 2.5f * x; }

static Triple rotate(Triple t) {
    int first = t.a[0];
    t.a[0] = t.a[1], t.a[1] = t.a[2], t.a[2] = first;
    return t;
}

static void fill(int cells[3], const int n) {
    cells++;
    cells[1] = n;
    //? *cells => 3
}

static int bump(int *p) {
    for (int i = 0; i < get_local_id(0); i++)
        ++*p;
    return *p;
}

KERNEL {
    Triple t = {{1, 2, 3}};
    t = rotate(t);
    //? t.a => {2, 3, 1}
    int picked = rotate(rotate(t)).a[1];
    //? picked * 10 + t.a[0] => 22
    fill(t.a, 9);
    //? t.a => {2, 3, 9}
    t = (Triple){{t.a[2], t.a[1], t.a[0]}};
    //? t.a => {9, 3, 2}
    float both = twice(2) + twice(2.0f) + nothing();
    //? both => 12
    int count = 0, cells[3] = {0};
    cells[bump(&count)] += 4;
    //? cells[1] * 10 + count => 41
    int block = ({ int inner = later(count); inner + 1; });
    //? block => 3
    int n = 0;
    switch (in[2]) {
        do {
        case 0:
            n += 1;
        case 1 ... 2:
            n += 10;
        } while (n < 20);
    }
    //? n => 21
    in += 5;
    //? *in => 5
}

static int later(int x) {
    int *p = &x;
    *p += 1;
    //? x => 2
    return x;
}
