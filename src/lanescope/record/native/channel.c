#include "channel.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct control *control;

static _Atomic enum { UNTRIED, CONNECTED, LOST } state;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int line = -1;
static ino_t line_inode;

/* Some programs close every descriptor, and the number may then be a file of their own. */
static bool owns_line(void)
{
    struct stat status;
    return fstat(line, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == line_inode;
}

static void hang_up(void)
{
    if (owns_line())
        close(line);
    line = -1;
    state = LOST;
}

static void start_afresh_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    hang_up();
    state = UNTRIED;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static bool map_control(void)
{
    char byte;
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int))];
    struct iovec data = {&byte, 1};
    struct msghdr greeting = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
    if (TEMP_FAILURE_RETRY(recvmsg(line, &greeting, MSG_CMSG_CLOEXEC)) != 1 ||
        !CMSG_FIRSTHDR(&greeting))
        return false;
    int file;
    memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&greeting)), sizeof file);
    void *page = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (page != MAP_FAILED)
        control = page;
    return page != MAP_FAILED;
}

static bool dial(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(name) + 1 >= sizeof address.sun_path)
        return false;
    strcpy(address.sun_path + 1, name);
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    struct stat status;
    line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (line < 0 || fstat(line, &status))
        return false;
    line_inode = status.st_ino;
    /* Once lanescope has ended, any user could listen under its name. */
    struct ucred peer;
    socklen_t size = sizeof peer;
    return TEMP_FAILURE_RETRY(connect(line, (struct sockaddr *)&address, length)) == 0 &&
           getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0) && map_control();
}

/* With no lanescope around it, a process gets a helper of its own, which its shims share. */
static bool find_lanescope(void)
{
    const char *channel = getenv("LANESCOPE_CHANNEL"), *kinds = getenv("LANESCOPE_DUMP");
    const char *command = secure_getenv("LANESCOPE_DUMP_HELPER");
    if (channel)
        return dial(channel);
    if (!command || !kinds || !*kinds || !strcmp(kinds, "0"))
        return false;
    char name[80];
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    snprintf(name, sizeof name, "lanescope-dump-%ju-%d", (uintmax_t)space.st_ino, getpid());
    if (dial(name))
        return true;
    if (owns_line())
        close(line);
    return start_helper(command, name) && dial(name);
}

bool is_connected(void)
{
    if (state == UNTRIED) {
        pthread_mutex_lock(&lock);
        if (state == UNTRIED && find_lanescope())
            state = CONNECTED;
        else if (state == UNTRIED)
            hang_up();
        pthread_mutex_unlock(&lock);
    }
    return state == CONNECTED;
}

void message_open(struct message *message, const char *type)
{
    *message = (struct message){0};
    message->stream = open_memstream(&message->text, &message->length);
    put(message, "{\"type\":\"%s\"", type);
}

void put(struct message *message, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    message->is_broken |= !message->stream || vfprintf(message->stream, format, values) < 0;
    va_end(values);
}

void put_string(struct message *message, const char *key, const char *text)
{
    put(message, text ? ",\"%s\":\"" : ",\"%s\":null", key);
    for (const char *rest = text; rest && *rest;) {
        int plain = 0;
        while ((unsigned char)rest[plain] >= ' ' && rest[plain] != '"' && rest[plain] != '\\')
            plain++;
        put(message, "%.*s", plain, rest);
        rest += plain;
        if (*rest)
            put(message, "\\u%04x", *rest++);
    }
    if (text)
        put(message, "\"");
}

void attach(struct message *message, const void *data, size_t size)
{
    struct part *parts = reallocarray(message->parts, message->part_count + 1, sizeof *parts);
    message->is_broken |= !parts;
    if (parts) {
        parts[message->part_count++] = (struct part){data, size};
        message->parts = parts;
    }
}

static bool send_all(const void *data, size_t size)
{
    for (const char *rest = data; size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(line, rest, size, MSG_NOSIGNAL));
        if (sent <= 0)
            return false;
        rest += sent;
        size -= (size_t)sent;
    }
    return true;
}

static bool receive(void *data, size_t size)
{
    for (size_t have = 0; have < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(line, (char *)data + have, size - have));
        if (got <= 0)
            return false;
        have += (size_t)got;
    }
    return true;
}

char *receive_text(size_t size)
{
    char *text = calloc(1, size + 1);
    if (text && receive(text, size))
        return text;
    free(text);
    hang_up();
    return NULL;
}

/* The number of parts, the size of each, and then their bytes. The JSON is the first. */
static bool transmit(const struct message *message)
{
    uint64_t sizes[message->part_count + 2];
    sizes[0] = message->part_count + 1;
    sizes[1] = message->length;
    for (size_t i = 0; i < message->part_count; i++)
        sizes[i + 2] = message->parts[i].size;
    bool sent = send_all(sizes, sizeof sizes) && send_all(message->text, message->length);
    for (size_t i = 0; sent && i < message->part_count; i++)
        sent = send_all(message->parts[i].data, message->parts[i].size);
    return sent;
}

void respond(struct message *message)
{
    put(message, "}");
    message->is_broken |= !message->stream || fclose(message->stream) != 0;
    if (message->is_broken || !owns_line() || !transmit(message))
        hang_up();
    free(message->text);
    free(message->parts);
}

int64_t exchange(struct message *message)
{
    int saved_errno = errno, cancellation;
    struct request request;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&lock);
    respond(message);
    while (state == CONNECTED) {
        if (!receive(&request, sizeof request))
            hang_up();
        else if (request.verb == GO_ON)
            break;
        else
            serve(&request);
    }
    int64_t answer = state == CONNECTED ? request.value : -1;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return answer;
}
