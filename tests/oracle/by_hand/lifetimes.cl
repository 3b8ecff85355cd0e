static int *escape(int value) {
    int gone = value;
    return &gone;
}

static int fresh(int set) {
    int slot;
    //? slot => <uninitialized> then <uninitialized>
    if (set)
        slot = 5;
    int *p = &slot;
    //? *p => 5 then <uninitialized>
    return set;
}

KERNEL {
    int *dangling = escape(3);
    fresh(1);
    fresh(0);
    //? *dangling => unknown
    int *stale;
    {
        int inner = 1;
        stale = &inner;
    }
    {
        int other = 2, *p = &other;
        *p = 3;
        //? other => 3
        // The compiler may have put `other` where `inner` was.
        //? *stale => unknown or 3
    }
    for (int i = 0; i < 2; i++) {
        int each;
        //? each => <uninitialized> then <uninitialized>
        each = i;
    }
    for (int i = 0; i < 2; i++) {
        if (i)
            goto past;
        int skipped = 4;
    past:
        //? skipped => 4 then <uninitialized>
    }
    for (int i = 0; i < 2; i++) {
        switch (i) {
            int early;
        case 0:
            early = 6;
        case 1:
            //? early => 6 then <uninitialized>
        }
    }
    if (in[1])
        goto inside;
    {
        int cell[2];
    inside:
        *(cell + 1) = 8;
        //? cell[1] => 8
        //? cell[0] => <uninitialized>
    }
    int round = 0, *kept = 0;
again:
    if (kept) {
        *kept = 12;
        goto later;
    }
    int survivor = 11;
later:
    //? survivor => 11 then 12
    kept = &survivor;
    if (!round++)
        goto again;
    struct Node { struct Node *next; int n; } node = {&node, 1};
    node.next->next->n = 2;
    //? node.next->n => 2
}
