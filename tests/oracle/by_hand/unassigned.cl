// Copying what is not assigned must not harm the parts that are.
typedef struct { int set, unset; } Half;

static Half make(void) {
    Half made;
    made.set = 1;
    return made;
}

static int take(Half given) {
    //? given.set => 1
    return given.set;
}

KERNEL {
    Half first;
    first.set = 1;
    Half second = first;
    //? second.set => 1
    Half third = make();
    //? third.set => 1
    take(first);
    int4 some;
    some.x = 1;
    int4 copy = some;
    //? copy.x => 1
    local int never[4];
    //? never[1] => <uninitialized>
}
