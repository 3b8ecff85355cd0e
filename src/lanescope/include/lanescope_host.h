/* The host's side of lanescope's cyclic log, for C99 and C++. MIT licence.
 *
 * Make a ring in host memory, copy it to the device, launch kernels that use lanescope_log.h, copy
 * it back and read it. A ring's contents are not trusted, but must not change while they are read.
 * Names that end in an underscore are private. docs/log-format.md has the layout.
 */
#ifndef LANESCOPE_HOST_H
#define LANESCOPE_HOST_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { LANESCOPE_HEADER_BYTES = 64 };

typedef struct {
    uint64_t records;  /* How many the ring holds. */
    unsigned words;    /* For a record's arguments: one for each lane, and 8 for a string. */
    unsigned messages; /* How many different LANESCOPE_LOG calls it can describe. */
    int keeps_first;   /* Otherwise it keeps the newest. */
} lanescope_options;

typedef struct {
    uint64_t work_item[3];
    char file[484]; /* "?" if the message is lost. It may hold control characters. */
    uint32_t line;
    const unsigned char *slot_, *entry_;
    unsigned words_;
    const char *loss_;
} lanescope_record;

typedef struct {
    uint64_t kept, overwritten, torn;
    lanescope_options options;
    const unsigned char *memory_;
    uint64_t next_, end_;
} lanescope_reader;

/* Memory may have any alignment. */
static inline uint64_t lanescope_load_(const unsigned char *memory, uint64_t index)
{
    uint64_t word;
    memcpy(&word, memory + 8 * index, 8);
    return word;
}

static inline uint64_t lanescope_hash_(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 32;
}

/* In bytes, or 0 if there can be no such ring. */
static inline size_t lanescope_size(lanescope_options options)
{
    if (!options.records || options.words > 255 || !options.messages || options.messages > 65535)
        return 0;
    size_t slot = 8 * (4 + (size_t)options.words);
    size_t rest = LANESCOPE_HEADER_BYTES + 512 * (size_t)options.messages;
    return options.records > (SIZE_MAX - rest) / slot ? 0 : (size_t)options.records * slot + rest;
}

/* Empties a ring. Only its first LANESCOPE_HEADER_BYTES change. */
static inline void lanescope_reset(void *memory)
{
    uint64_t salt_and_count[2] = {lanescope_load_((unsigned char *)memory, 4), 0};
    salt_and_count[0] = lanescope_hash_(salt_and_count[0] + 1, (uint64_t)time(NULL));
    memcpy((unsigned char *)memory + 32, salt_and_count, sizeof salt_and_count);
}

/* Makes an empty ring. This and the next functions return NULL, or else what is wrong. */
static inline const char *lanescope_init(void *memory, size_t size, lanescope_options options)
{
    size_t needed = lanescope_size(options);
    uint64_t header[8] = {0};
    if (!needed)
        return "a ring has at least 1 record, 0 to 255 words in each, and 1 to 65,535 messages";
    if (!memory || size < needed) return "the memory is too small for this ring";
    memcpy(header, "LSRING\r\n", 8);
    header[1] = 1 | (uint64_t)(4 + options.words) << 32;
    header[2] = options.records;
    header[3] = options.keeps_first != 0;
    header[4] = lanescope_hash_((uintptr_t)memory, (uint64_t)clock());
    header[7] = options.messages;
    memset(memory, 0, needed);
    memcpy(memory, header, sizeof header);
    lanescope_reset(memory);
    return NULL;
}

/* Slot number `records` is where the table of messages starts. */
static inline const unsigned char *lanescope_slot_(const lanescope_reader *reader, uint64_t number)
{
    return reader->memory_ + LANESCOPE_HEADER_BYTES + number * 8 * (4 + reader->options.words);
}

/* The slot's ticket plus one, or 0 if its seal fails. */
static inline uint64_t lanescope_whole_(const lanescope_reader *reader, const unsigned char *slot)
{
    uint64_t seal = lanescope_load_(reader->memory_, 4), words = lanescope_load_(slot, 2) >> 56;
    for (unsigned i = 1; i < 4 + words && i < 4 + reader->options.words; i++)
        seal = lanescope_hash_(seal, lanescope_load_(slot, i));
    return seal == lanescope_load_(slot, 0) ? lanescope_load_(slot, 1) : 0;
}

#include "lanescope/messages.h"

/* Gives 1 for a record, 0 at the end, and -1 for a record that does not match its message. */
static inline int lanescope_step_(lanescope_reader *reader, lanescope_record *record)
{
    while (reader->next_ < reader->end_) {
        const unsigned char *slot =
            lanescope_slot_(reader, reader->next_ % reader->options.records);
        if (lanescope_whole_(reader, slot) != ++reader->next_) continue;
        uint64_t head = lanescope_load_(slot, 2), yz = lanescope_load_(slot, 3);
        record->work_item[0] = head & 0xFFFFFFFFFFu;
        record->work_item[1] = yz & 0xFFFFFFFFu;
        record->work_item[2] = yz >> 32;
        record->slot_ = slot;
        record->words_ = reader->options.words;
        return lanescope_describe_(reader, record, head >> 40 & 0xFFFF, (unsigned)(head >> 56))
                   ? 1
                   : -1;
    }
    return 0;
}

/* Checks a ring and counts its records. Bytes after the ring are ignored. */
static inline const char *lanescope_open(lanescope_reader *reader, const void *memory, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)memory;
    memset(reader, 0, sizeof *reader);
    if (!memory || size < 8 || memcmp(memory, "LSRING\r\n", 8))
        return "this is not a lanescope ring";
    if (size < LANESCOPE_HEADER_BYTES) return "the ring is cut short";
    uint64_t version = lanescope_load_(bytes, 1) & 0xFFFFFFFFu, written = lanescope_load_(bytes, 5);
    if (version > 1) return "the ring is of a newer version; upgrade lanescope's headers";
    lanescope_reader found = *reader;
    found.memory_ = bytes;
    found.options.records = lanescope_load_(bytes, 2);
    found.options.words = (unsigned)(lanescope_load_(bytes, 1) >> 32) - 4;
    found.options.messages = (unsigned)lanescope_load_(bytes, 7);
    found.options.keeps_first = lanescope_load_(bytes, 3) != 0;
    if (!version || !lanescope_size(found.options) || lanescope_load_(bytes, 3) > 1 ||
        written >> 63 || lanescope_load_(bytes, 7) >> 32)
        return "the ring is damaged: its header is impossible";
    if (size < lanescope_size(found.options)) return "the ring is cut short";

    /* In a copy made while a kernel ran, the slots may be newer than the header. */
    for (uint64_t i = 0; i < found.options.records; i++) {
        const unsigned char *slot = lanescope_slot_(&found, i);
        if (lanescope_load_(slot, 1) > written && lanescope_whole_(&found, slot))
            written = lanescope_load_(slot, 1);
    }
    uint64_t count = written < found.options.records ? written : found.options.records;
    found.next_ = found.options.keeps_first ? 0 : written - count;
    found.end_ = found.next_ + count;
    lanescope_reader counter = found;
    lanescope_record record;
    for (int step; (step = lanescope_step_(&counter, &record)) != 0; found.kept++)
        if (step < 0) return "the ring is damaged: a record does not match its message";
    found.overwritten = written - count;
    found.torn = count - found.kept;
    *reader = found;
    return NULL;
}

/* Gives the next whole record, oldest first. Returns 0 when there is none. */
static inline int lanescope_next(lanescope_reader *reader, lanescope_record *record)
{
    return lanescope_step_(reader, record) > 0;
}

/* A record's text, with control characters escaped. Cuts it and returns its length as snprintf
 * does. */
static inline size_t lanescope_text(const lanescope_record *record, char *text, size_t size)
{
    lanescope_sink_ sink = {NULL, text, size, 0, 0};
    lanescope_render_(&sink, record);
    if (size) text[sink.length < size ? sink.length : size - 1] = 0;
    return sink.length;
}

/* Writes each record that is left as a line: `blur.cl:14 (3, 0, 0): x=3`. */
static inline void lanescope_print(lanescope_reader *reader, FILE *file)
{
    lanescope_record record;
    while (lanescope_next(reader, &record)) {
        lanescope_sink_ sink = {file, NULL, 0, 0, 0};
        const char *slash = strrchr(record.file, '/');
        char place[96];
        snprintf(place, sizeof place, ":%lu (%llu, %llu, %llu): ", (unsigned long)record.line,
                 (unsigned long long)record.work_item[0], (unsigned long long)record.work_item[1],
                 (unsigned long long)record.work_item[2]);
        lanescope_say_(&sink, slash ? slash + 1 : record.file);
        lanescope_say_(&sink, place);
        lanescope_render_(&sink, &record);
        fputc('\n', file);
    }
}

#endif
