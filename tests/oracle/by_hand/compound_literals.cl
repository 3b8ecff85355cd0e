typedef struct { int a, b; } Pair;

static int sum(Pair *pair) { return pair->a += pair->b; }

KERNEL {
    int bystander = 1;
    {
        Pair gone = {8, 9};
        sum(&gone);
    }
    int *cells = (private int[]){1, 2};
    cells[1] = 5;
    //? cells[1] => 5 or unknown
    int total = sum(&(private Pair){3, 4});
    //? total * 10 + bystander => 71
}
