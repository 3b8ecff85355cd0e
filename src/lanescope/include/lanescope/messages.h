/* Part of lanescope_host.h: finds a record's message, and applies its format. */

enum {
    LANESCOPE_IS_SIGNED_ = 1,
    LANESCOPE_IS_UNSIGNED_,
    LANESCOPE_IS_FLOAT_,
    LANESCOPE_IS_POINTER_,
    LANESCOPE_IS_STRING_
};

typedef struct {
    unsigned kind, size, lanes, words; /* Kind 0 stands for no valid type. */
    unsigned start;                    /* Among the record's words of arguments. */
} lanescope_argument_;

typedef struct {
    const char *end;
    char flags[6], letter;
    int width, precision; /* -1 if there is none, and -2 for a star. */
    unsigned lanes, size;
} lanescope_conversion_;

typedef struct {
    FILE *file;
    char *text;
    size_t size, length;
    int owes_newline; /* A text's last newline is dropped. */
} lanescope_sink_;

/* Fills up to 16, and returns their number. */
static inline unsigned lanescope_arguments_(const unsigned char *entry, lanescope_argument_ *all)
{
    static const unsigned char lanes[8] = {1, 2, 3, 4, 8, 16, 0, 0};
    unsigned count = 0, start = 0;
    for (; count < 16 && entry[16 + count]; start += all[count++].words) {
        unsigned code = entry[16 + count];
        lanescope_argument_ a = {code & 7, 1u << (code >> 3 & 3), lanes[code >> 5], 0, start};
        a.words = a.kind == LANESCOPE_IS_STRING_ ? 8 : a.lanes;
        if (!a.lanes || a.kind > LANESCOPE_IS_STRING_ ||
            (a.kind == LANESCOPE_IS_FLOAT_ && a.size < 4) ||
            (a.kind > LANESCOPE_IS_FLOAT_ && (a.size != 8 || a.lanes != 1)))
            a.kind = 0;
        all[count] = a;
    }
    return count;
}

/* Returns 0 if the record contradicts the table. */
static inline int lanescope_describe_(const lanescope_reader *reader, lanescope_record *record,
                                      uint64_t number, unsigned words)
{
    strcpy(record->file, "?");
    record->line = 0;
    record->entry_ = NULL;
    record->loss_ = "<the table of messages is full>";
    if (number >= reader->options.messages) return number == reader->options.messages;
    record->loss_ = "<its message is half-written or damaged>";

    const unsigned char *entry = lanescope_slot_(reader, reader->options.records) + 512 * number;
    uint64_t place = lanescope_load_(entry, 1), key = 0x9E3779B97F4A7C15u;
    size_t split = place >> 32 & 0xFFFF, whole = split + (size_t)(place >> 48);
    size_t length = whole < 480 ? whole : 480, dots = whole > 480 ? 3 : 0;
    for (unsigned i = 1; i < 4; i++)
        key = lanescope_hash_(key, lanescope_load_(entry, i));
    for (size_t i = 0; i < length; i++)
        key = lanescope_hash_(key, entry[32 + i]);
    if ((key | 0x100000001u) != lanescope_load_(entry, 0) || split > 480) return 1;
    lanescope_argument_ all[16];
    unsigned total = 0;
    for (unsigned i = 0, count = lanescope_arguments_(entry, all); i < count;
         total += all[i++].words)
        if (!all[i].kind) return 1;

    memcpy(record->file, "...", dots);
    memcpy(record->file + dots, entry + 32 + split, length - split);
    record->file[dots + length - split] = 0;
    record->line = (uint32_t)place;
    record->entry_ = entry;
    return total == words;
}

static inline void lanescope_raw_(lanescope_sink_ *sink, const char *text, size_t length)
{
    if (sink->file) fwrite(text, 1, length, sink->file);
    for (size_t i = 0; i < length; i++, sink->length++)
        if (sink->length < sink->size) sink->text[sink->length] = text[i];
}

/* The length of the UTF-8 character here, or 0 if it is invalid or could command a terminal. */
static inline size_t lanescope_printable_(const unsigned char *text, size_t room)
{
    if (*text < 0x80) return *text == '\t' || (*text >= ' ' && *text < 0x7F);
    size_t length = *text < 0xC2 || *text > 0xF4 ? 0 : *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
    uint32_t point = *text & 0x7Fu >> length;
    for (size_t i = 1; i < length; i++) {
        if (i == room || (text[i] & 0xC0) != 0x80) return 0;
        point = point << 6 | (text[i] & 0x3Fu);
    }
    if (point < (length == 4 ? 0x10000u : length == 3 ? 0x800u : 0xA0u) || point > 0x10FFFF)
        return 0;
    /* Surrogates, and the marks that break lines or change their direction. */
    if (point >> 11 == 0x1B || point == 0x61C || point >> 1 == 0x1007 ||
        (point >= 0x2028 && point <= 0x202E) || point >> 4 == 0x206)
        return 0;
    return length;
}

static inline void lanescope_put_(lanescope_sink_ *sink, const char *text, size_t length)
{
    for (size_t i = 0, step; i < length; i += step ? step : 1) {
        char escape[8] = "\\r";
        if (sink->owes_newline) lanescope_raw_(sink, "\\n", 2);
        sink->owes_newline = text[i] == '\n';
        step = lanescope_printable_((const unsigned char *)text + i, length - i);
        lanescope_raw_(sink, text + i, step);
        if (step || sink->owes_newline) continue;
        if (text[i] != '\r') snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)text[i]);
        lanescope_raw_(sink, escape, strlen(escape));
    }
}

static inline void lanescope_say_(lanescope_sink_ *sink, const char *text)
{
    lanescope_put_(sink, text, strlen(text));
}

static inline int lanescope_among_(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static inline const char *lanescope_number_(const char *f, int *number)
{
    if (*f == '*') return *number = -2, f + 1;
    for (int digits = 0; digits < 3 && *f >= '0' && *f <= '9'; digits++)
        *number = (digits ? 10 * *number : 0) + (*f++ - '0');
    return f;
}

/* `f` points at a `%`. Returns 0 if no conversion starts there. */
static inline int lanescope_parse_(const char *f, lanescope_conversion_ *c)
{
    memset(c, 0, sizeof *c);
    c->width = c->precision = -1;
    c->lanes = 1;
    for (f++; lanescope_among_(*f, "-+ #0"); f++)
        if (!strchr(c->flags, *f)) c->flags[strlen(c->flags)] = *f;
    f = lanescope_number_(f, &c->width);
    if (*f == '.') c->precision = 0, f = lanescope_number_(f + 1, &c->precision);
    if (f[0] == 'v' && lanescope_among_(f[1], "2348"))
        c->lanes = (unsigned)(f[1] - '0'), f += 2;
    else if (!strncmp(f, "v16", 3))
        c->lanes = 16, f += 3;
    if (f[0] == 'h' && lanescope_among_(f[1], "hl"))
        c->size = f[1] == 'h' ? 1 : 4, f += 2;
    else if (!strncmp(f, "ll", 2))
        c->size = 8, f += 2;
    else if (lanescope_among_(*f, "hlztj"))
        c->size = *f++ == 'h' ? 2 : 8;
    c->letter = *f;
    c->end = f + 1;
    return lanescope_among_(*f, "diouxXfFeEgGaAcsp%");
}

static inline unsigned lanescope_takes_(const lanescope_conversion_ *c)
{
    return c->letter == '%' ? 0 : 1u + (c->width == -2) + (c->precision == -2);
}

static inline int lanescope_fits_(const lanescope_conversion_ *c, lanescope_argument_ a)
{
    if (a.lanes != c->lanes) return 0;
    if (a.lanes > 1 && (c->letter == 'c' || (c->size && c->size != a.size))) return 0;
    if (c->letter == 's') return a.kind == LANESCOPE_IS_STRING_;
    if (c->letter == 'p') return a.kind == LANESCOPE_IS_POINTER_;
    if (lanescope_among_(c->letter, "fFeEgGaA")) return a.kind == LANESCOPE_IS_FLOAT_;
    return a.kind <= LANESCOPE_IS_UNSIGNED_ && !(a.size == 8 && c->size % 8);
}

static inline uint64_t lanescope_extend_(uint64_t word, unsigned size, int is_signed)
{
    uint64_t top = (uint64_t)1 << (8 * size - 1);
    word &= 2 * top - 1;
    return is_signed ? (word ^ top) - top : word;
}

static inline int lanescope_star_(const lanescope_record *record, lanescope_argument_ a)
{
    int is_signed = a.kind == LANESCOPE_IS_SIGNED_;
    uint64_t value =
        lanescope_extend_(lanescope_load_(record->slot_, 4 + a.start), a.size, is_signed);
    if (is_signed && value >> 63) return 0 - value > 999 ? -999 : -(int)(0 - value);
    return value > 999 ? 999 : (int)value;
}

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* Patterns are made only of parsed parts. */
#endif
static inline void lanescope_lane_(lanescope_sink_ *sink, const lanescope_conversion_ *c,
                                   const lanescope_record *record, lanescope_argument_ a,
                                   unsigned lane)
{
    char pattern[16], text[1400], string[68] = "";
    uint64_t word = lanescope_load_(record->slot_, 4 + a.start + lane);
    int length, is_integer = lanescope_among_(c->letter, "diouxX");
    snprintf(pattern, sizeof pattern, "%%%s*.*%s%c", c->flags, is_integer ? "ll" : "",
             c->letter == 'p' ? 's' : c->letter);
    if (c->letter == 's') {
        size_t bytes = 8 * (size_t)(record->words_ - a.start < 8 ? record->words_ - a.start : 8);
        memcpy(string, record->slot_ + 8 * (4 + a.start), bytes);
        strcpy(string + bytes,
               "\xE2\x80\xA6"); /* An ellipsis, which shows if no zero comes first. */
        length = snprintf(text, sizeof text, pattern, c->width, c->precision, string);
    } else if (c->letter == 'p') {
        snprintf(string, sizeof string, "0x%llx", (unsigned long long)word);
        length = snprintf(text, sizeof text, pattern, c->width, -1, string);
    } else if (c->letter == 'c') {
        length = snprintf(text, sizeof text, pattern, c->width, -1, (int)(word & 0xFF));
    } else if (is_integer) {
        unsigned size = c->size ? c->size : a.lanes == 1 && a.size < 4 ? 4 : a.size;
        word = lanescope_extend_(word, a.size, a.kind == LANESCOPE_IS_SIGNED_);
        word = lanescope_extend_(word, size, lanescope_among_(c->letter, "di"));
        length =
            snprintf(text, sizeof text, pattern, c->width, c->precision, (unsigned long long)word);
    } else {
        float narrow;
        double wide;
        memcpy(&narrow, &word, 4);
        memcpy(&wide, &word, 8);
        length = snprintf(text, sizeof text, pattern, c->width, c->precision,
                          a.size == 4 ? (double)narrow : wide);
    }
    if (length > 0 && (size_t)length < sizeof text) lanescope_put_(sink, text, (size_t)length);
}
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/* Returns NULL, or why the conversion shows no value. `a` has its stars and then its argument. */
static inline const char *lanescope_convert_(lanescope_sink_ *sink, lanescope_conversion_ c,
                                             const lanescope_record *record,
                                             const lanescope_argument_ *a)
{
    unsigned stars = lanescope_takes_(&c) - 1;
    lanescope_argument_ own = a[stars];
    for (unsigned i = 0; i < stars; i++)
        if (a[i].kind > LANESCOPE_IS_UNSIGNED_ || a[i].lanes > 1)
            return " wants an integer for its *>";
    if (own.start + own.lanes > record->words_) return " did not fit in the record>";
    if (!lanescope_fits_(&c, own)) return " wants another type>";
    c.width = c.width == -2 ? lanescope_star_(record, *a++) : c.width < 0 ? 0 : c.width;
    if (c.precision == -2) c.precision = lanescope_star_(record, *a);
    for (unsigned lane = 0; lane < own.lanes; lane++) {
        if (lane) lanescope_say_(sink, ",");
        lanescope_lane_(sink, &c, record, own, lane);
    }
    return NULL;
}

static inline void lanescope_render_(lanescope_sink_ *sink, const lanescope_record *record)
{
    if (!record->entry_) {
        lanescope_say_(sink, record->loss_);
        return;
    }
    char format[481] = "";
    size_t length = lanescope_load_(record->entry_, 1) >> 32 & 0xFFFF;
    const char *end = format + length, *f;
    lanescope_argument_ all[16];
    lanescope_conversion_ c;
    unsigned count = lanescope_arguments_(record->entry_, all), wanted = 0, used = 0;
    int is_shifted = 0;
    memcpy(format, record->entry_ + 32, length);
    for (f = format; f < end;) {
        if (*f == '%' && lanescope_parse_(f, &c))
            wanted += lanescope_takes_(&c), f = c.end;
        else
            f++;
    }
    for (f = format; f < end; f = c.end) {
        if (*f != '%' || !lanescope_parse_(f, &c)) {
            /* A stray `%` may have been meant to take an argument. */
            is_shifted |= *f == '%' && wanted < count;
            for (c.end = f + 1; c.end < end && *c.end != '%';)
                c.end++;
            lanescope_put_(sink, f, (size_t)(c.end - f));
        } else if (c.letter == '%') {
            lanescope_say_(sink, "%");
        } else {
            const char *trouble = is_shifted ? " follows an unknown conversion>"
                                  : used + lanescope_takes_(&c) > count
                                      ? " has no argument>"
                                      : lanescope_convert_(sink, c, record, all + used);
            used += lanescope_takes_(&c);
            if (!trouble) continue;
            lanescope_say_(sink, "<");
            lanescope_put_(sink, f, (size_t)(c.end - f));
            lanescope_say_(sink, trouble);
        }
    }
}
