/*
 * A preloaded library that puts a faulty disk beneath one directory tree. FaultyDisk.java builds and controls it.
 *
 * Every call reaches the real files, which play the page cache. Beside them, in a state directory that outlives the
 * process, the library records what a disk would hold instead. PowerCut.java reads these records:
 *
 *   rules          the faults in force, in memory shared with the test
 *   pages/INODE    a file's durable size, and the state of each of its pages
 *   old/INODE      the durable content of the pages that are not clean
 *   names          a log of creations, renames and removals, and of the syncs that cover them
 *   inodes/INODE   a link to each file, which keeps removed files and stops the reuse of their numbers
 *
 * The process may be killed at any instruction, so each record is made before the change that it describes.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static void *library_symbol(void *library, const char *name);

/* This library replaces syscall too, so its own calls go to the C library's. */
static long (*real_syscall(void))(long, ...) {
    static long (*_Atomic real)(long, ...);
    return real ? real : (real = library_symbol(RTLD_NEXT, "syscall"));
}

#define syscall real_syscall()

enum { MAX_TRANSFER = 1 << 20, PAGE = 4096, MAX_PAGES = 1 << 26, MAX_RULES = 32, BUCKETS = 1024, POLL_MICROS = 2000 };

/* In the order of FaultyDisk.Kind. */
enum kind { UNUSED, WATCH, SLOW_SYNC, HANG_SYNC, FAIL_SYNC, LOSE_SYNC, KILL_AT_SYNC, HANG_WRITE, FAIL_WRITE, TEAR_WRITE, FULL, ROT, BAD_SECTOR };

struct rule {
    _Atomic int32_t kind, argument, hits;
    char pattern[244];
};

/* In the order of PowerCut.PageState. */
enum page_state {
    CLEAN,
    DIRTY,
    SYNCING,   /* Dirty, and covered by the sync in progress. */
    REDIRTIED, /* Written again during that sync, which covers only the content before. */
    DROPPED    /* Its sync failed: the page cache shows it, and no later sync writes it. */
};

struct pages {
    int64_t durable_size, count;
    uint8_t state[MAX_PAGES];
};

struct file {
    struct file *next;
    ino_t inode;
    struct pages *pages;
    bool name_synced;
    /* The first is held for a write, the second for a whole sync. Writes go on during a sync. */
    pthread_mutex_t lock, sync_lock;
};

/* What a descriptor under the root refers to. */
struct target {
    int fd;
    struct stat status;
    char path[PATH_MAX];
};

static const char *root, *state;
static struct rule *rules;
static struct file *files[BUCKETS];
static int names_fd;
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER, names_lock = PTHREAD_MUTEX_INITIALIZER;

static void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "faulty-disk: %s (%s)\n", what, strerror(errno));
        abort();
    }
}

static int fail_with(int error) {
    errno = error;
    return -1;
}

static char *state_path(char *path, const char *folder, ino_t inode) {
    snprintf(path, PATH_MAX, inode ? "%s/%s/%lu" : "%s/%s", state, folder, inode);
    return path;
}

static int open_state(const char *folder, ino_t inode, int flags) {
    char path[PATH_MAX];
    int fd = syscall(SYS_openat, AT_FDCWD, state_path(path, folder, inode), flags | O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    require(fd >= 0, path);
    return fd;
}

static void *map_and_close(int fd, size_t length) {
    void *memory = (void *) syscall(SYS_mmap, NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(memory != MAP_FAILED, "cannot map its state");
    close(fd);
    return memory;
}

__attribute__((constructor)) static void load(void) {
    require(getenv("FAULTY_DISK_ROOT") && getenv("FAULTY_DISK_STATE"), "its environment variables are not set");
    state = strdup(getenv("FAULTY_DISK_STATE"));
    rules = map_and_close(open_state("rules", 0, 0), MAX_RULES * sizeof *rules);
    names_fd = open_state("names", 0, O_APPEND);
    root = strdup(getenv("FAULTY_DISK_ROOT"));
}

/* Finding what a call refers to. */

static bool is_under_root(const char *path) {
    size_t length = root ? strlen(root) : 0;
    return root && !strncmp(path, root, length) && (path[length] == '/' || !path[length]);
}

static char *descriptor_link(char *link, int fd) {
    sprintf(link, "/proc/self/fd/%d", fd);
    return link;
}

static bool find(int fd, struct target *target) {
    char link[32];
    target->fd = fd;
    if (fstat(fd, &target->status) || !(S_ISREG(target->status.st_mode) || S_ISDIR(target->status.st_mode))) {
        return false;
    }
    ssize_t length = readlink(descriptor_link(link, fd), target->path, PATH_MAX - 1);
    target->path[length < 0 ? 0 : length] = 0;
    return is_under_root(target->path);
}

static struct file *file_of(const struct stat *status) {
    pthread_mutex_lock(&files_lock);
    struct file **bucket = &files[status->st_ino % BUCKETS], *file = *bucket;
    while (file && file->inode != status->st_ino) {
        file = file->next;
    }
    if (!file) {
        file = malloc(sizeof *file);
        *file = (struct file) {*bucket, status->st_ino, NULL, false, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
        int fd = open_state("pages", file->inode, 0);
        if (lseek(fd, 0, SEEK_END) == 0) {
            int64_t size = status->st_size;
            require(syscall(SYS_pwrite64, fd, &size, sizeof size, 0) > 0, "cannot write its state");
        }
        require(!syscall(SYS_ftruncate, fd, sizeof *file->pages), "cannot size its state");
        file->pages = map_and_close(fd, sizeof *file->pages);
        *bucket = file;
    }
    pthread_mutex_unlock(&files_lock);
    return file;
}

/* Rules. */

static struct rule *rule_for(enum kind kind, const char *path) {
    const char *relative = path + strlen(root);
    for (struct rule *rule = rules; rule < rules + MAX_RULES; rule++) {
        if (rule->kind == (int) kind && !fnmatch(rule->pattern, relative + (*relative == '/'), 0)) {
            return rule;
        }
    }
    return NULL;
}

static struct rule *strike(enum kind kind, const char *path) {
    struct rule *rule = rule_for(kind, path);
    if (rule) {
        rule->hits++;
    }
    return rule;
}

static struct rule *bad_sector_in(const char *path, off_t start, size_t length) {
    struct rule *rule = rule_for(BAD_SECTOR, path);
    off_t bad = rule ? (off_t) rule->argument * PAGE : -1;
    return bad >= start && bad < start + (off_t) length ? rule : NULL;
}

static void hang(enum kind kind, const char *path) {
    for (struct rule *rule = strike(kind, path); rule && rule->kind == (int) kind;) {
        usleep(POLL_MICROS);
    }
}

/* The rule is spent first, so that the next process starts. */
static void die(struct rule *rule) {
    rule->kind = UNUSED;
    kill(getpid(), SIGKILL);
    pause();
}

/* File content. Each page has two places in old/: for its durable content, and for what a sync in progress covers. */

static void copy_page(int from, off_t from_page, int to, off_t to_page) {
    char content[PAGE] = {0};
    require(pread(from, content, PAGE, from_page * PAGE) >= 0, "cannot read a page");
    require(syscall(SYS_pwrite64, to, content, PAGE, to_page * PAGE) == PAGE, "cannot save a page");
}

/* The caller's descriptor may be write-only or direct, and its position must not move. */
static int reopen(const struct target *target, int mode) {
    char link[32];
    int fd = syscall(SYS_openat, AT_FDCWD, descriptor_link(link, target->fd), mode | O_CLOEXEC);
    require(fd >= 0, target->path);
    return fd;
}

static void make_dirty(struct file *file, const struct target *target, off_t start, off_t end) {
    int reader = reopen(target, O_RDONLY), old = open_state("old", file->inode, 0);
    for (off_t page = start / PAGE; page * PAGE < end; page++) {
        require(page < MAX_PAGES, "a file is too large");
        if (page >= file->pages->count) {
            file->pages->count = page + 1;
        }
        uint8_t before = file->pages->state[page];
        if (before == CLEAN || before == SYNCING) {
            copy_page(reader, page, old, 2 * page + (before == SYNCING));
        }
        file->pages->state[page] = before == SYNCING || before == REDIRTIED ? REDIRTIED : DIRTY;
    }
    close(reader);
    close(old);
}

/* For a range that is about to read as zeros: its holes do not change. */
static void make_data_dirty(struct file *file, const struct target *target, off_t start, off_t end) {
    int reader = reopen(target, O_RDONLY);
    while ((start = lseek(reader, start, SEEK_DATA)) >= 0 && start < end) {
        off_t hole = lseek(reader, start, SEEK_HOLE);
        make_dirty(file, target, start, hole < end ? hole : end);
        start = hole;
    }
    close(reader);
}

static bool lacks_room(const struct target *target, off_t start, off_t end) {
    if (!rule_for(FULL, target->path)) {
        return false;
    }
    int reader = reopen(target, O_RDONLY);
    bool allocates = lseek(reader, start, SEEK_HOLE) < end;
    close(reader);
    return allocates && strike(FULL, target->path);
}

static void begin_name_record(const char *format, ...) __attribute__((format(printf, 1, 2)));

static void record_sync(ino_t inode, bool directory) {
    begin_name_record("%s\t%lu", directory ? "SYNC_DIRECTORY" : "SYNC_FILE", inode);
}

/* Returns whether the sync covers any page. */
static bool begin_sync(struct file *file) {
    bool any = false;
    for (uint8_t *page = file->pages->state; page < file->pages->state + file->pages->count; page++) {
        if (*page != CLEAN && *page != DROPPED) {
            *page = SYNCING;
            any = true;
        }
    }
    return any;
}

static void end_sync(struct file *file, enum page_state outcome) {
    for (off_t page = 0; page < file->pages->count; page++) {
        uint8_t *current = &file->pages->state[page];
        if (*current == REDIRTIED && outcome == CLEAN) {
            int old = open_state("old", file->inode, 0);
            copy_page(old, 2 * page + 1, old, 2 * page);
            close(old);
        }
        if (*current == SYNCING || *current == REDIRTIED) {
            *current = *current == SYNCING ? outcome : DIRTY;
        }
    }
}

/* Returns what becomes of the pages that the sync covers. */
static enum page_state suffer_sync(const char *path, bool covers_data) {
    struct rule *rule;
    if ((rule = strike(KILL_AT_SYNC, path)) && rule->hits >= rule->argument) {
        die(rule);
    }
    if ((rule = strike(SLOW_SYNC, path))) {
        usleep(rule->argument * 1000);
    }
    hang(HANG_SYNC, path);
    if (covers_data && (rule = strike(FAIL_SYNC, path))) {
        rule->kind = UNUSED;
        return DROPPED;
    }
    if (covers_data) {
        strike(WATCH, path);
    }
    return strike(LOSE_SYNC, path) ? DIRTY : CLEAN;
}

static int sync_directory(const struct target *target) {
    enum page_state outcome = suffer_sync(target->path, true);
    if (outcome == CLEAN) {
        pthread_mutex_lock(&names_lock);
        record_sync(target->status.st_ino, true);
        pthread_mutex_unlock(&names_lock);
    }
    return outcome == DROPPED ? fail_with(EIO) : 0;
}

static int sync_descriptor(int fd, long call) {
    struct target target;
    if (!find(fd, &target)) {
        return syscall(call, fd);
    }
    if (S_ISDIR(target.status.st_mode)) {
        return sync_directory(&target);
    }
    struct file *file = file_of(&target.status);
    pthread_mutex_lock(&file->sync_lock);
    pthread_mutex_lock(&file->lock);
    bool covers_data = begin_sync(file);
    fstat(fd, &target.status);
    pthread_mutex_unlock(&file->lock);

    enum page_state outcome = suffer_sync(target.path, covers_data);
    require(!syscall(call, fd), "the real disk has failed");

    pthread_mutex_lock(&file->lock);
    end_sync(file, outcome);
    pthread_mutex_unlock(&file->lock);
    if (outcome == CLEAN) {
        file->pages->durable_size = target.status.st_size;
        pthread_mutex_lock(&names_lock);
        if (!file->name_synced) {
            record_sync(file->inode, false);
            file->name_synced = true;
        }
        pthread_mutex_unlock(&names_lock);
    }
    pthread_mutex_unlock(&file->sync_lock);
    return outcome == DROPPED ? fail_with(EIO) : 0;
}

int fsync(int fd) { return sync_descriptor(fd, SYS_fsync); }

int fdatasync(int fd) { return sync_descriptor(fd, SYS_fdatasync); }

/* A negative offset stands for the descriptor's position. */
static ssize_t write_file(const struct target *target, const void *bytes, size_t length, off_t offset) {
    hang(HANG_WRITE, target->path);
    if (strike(FAIL_WRITE, target->path)) {
        return fail_with(EIO);
    }
    struct file *file = file_of(&target->status);
    int fd = target->fd, flags = fcntl(fd, F_GETFL);
    pthread_mutex_lock(&file->lock);
    off_t start = offset >= 0 ? offset : lseek(fd, 0, flags & O_APPEND ? SEEK_END : SEEK_CUR);
    if (lacks_room(target, start, start + length)) {
        pthread_mutex_unlock(&file->lock);
        return fail_with(ENOSPC);
    }
    struct rule *rot = rule_for(ROT, target->path);
    if (rot) {
        rot->kind = UNUSED;
    }
    struct rule *bad = bad_sector_in(target->path, start, length);
    if (bad) {
        bad->kind = UNUSED;
    }
    /* Zeros at the end are padding or preallocation: a write that lacks only those is not torn. */
    struct rule *tear = rule_for(TEAR_WRITE, target->path);
    size_t content = length;
    while (tear && content > 0 && !((const char *) bytes)[content - 1]) {
        content--;
    }
    bool torn = tear && content > 1;
    if (torn) {
        length = 1 + (uint32_t) tear->argument % (content - 1);
        fcntl(fd, F_SETFL, flags & ~O_DIRECT);
    }
    make_dirty(file, target, start, start + length);
    ssize_t written = offset >= 0 ? syscall(SYS_pwrite64, fd, bytes, length, offset) : syscall(SYS_write, fd, bytes, length);
    if (torn) {
        tear->hits++;
        die(tear);
    }
    pthread_mutex_unlock(&file->lock);
    return written > 0 && flags & O_DSYNC && fdatasync(fd) ? -1 : written;
}

ssize_t write(int fd, const void *bytes, size_t length) {
    struct target target;
    return length && find(fd, &target) ? write_file(&target, bytes, length, -1) : syscall(SYS_write, fd, bytes, length);
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset) {
    struct target target;
    return length && offset >= 0 && find(fd, &target) ? write_file(&target, bytes, length, offset)
                                                      : syscall(SYS_pwrite64, fd, bytes, length, offset);
}

/* Only a direct read meets the disk. Any other gets the page cache's good copy. */
ssize_t pread(int fd, void *bytes, size_t length, off_t offset) {
    struct target target;
    struct rule *bad = find(fd, &target) ? bad_sector_in(target.path, offset, length) : NULL;
    if (bad) {
        bad->hits++;
        return fail_with(EIO);
    }
    ssize_t count = syscall(SYS_pread64, fd, bytes, length, offset);
    if (count > 0 && fcntl(fd, F_GETFL) & O_DIRECT && find(fd, &target) && strike(ROT, target.path)) {
        *(char *) bytes ^= 1;
    }
    return count;
}

/*
 * Asynchronous I/O. The server asks the kernel not to wait, and repeats a declined request with a blocking call. So a
 * request that a fault is lying in wait for is declined, and meets the fault there. Any other write is made at once,
 * and a read of the same range is submitted in its place, to yield the completion.
 */
static long submit_one(aio_context_t context, const struct iocb *request) {
    static char sink[MAX_TRANSFER] __attribute__((aligned(PAGE)));
    struct iocb own = *request, *list = &own;
    struct target target;
    if (find(own.aio_fildes, &target)) {
        const char *path = target.path;
        bool writes = own.aio_lio_opcode == IOCB_CMD_PWRITE;
        require((writes || own.aio_lio_opcode == IOCB_CMD_PREAD) && own.aio_nbytes <= sizeof sink, "cannot follow this request");
        if (writes ? rule_for(HANG_WRITE, path) || rule_for(FAIL_WRITE, path) : rule_for(ROT, path) || rule_for(BAD_SECTOR, path)) {
            return fail_with(EAGAIN);
        }
        if (writes) {
            if (write_file(&target, (void *) own.aio_buf, own.aio_nbytes, own.aio_offset) != (ssize_t) own.aio_nbytes) {
                return fail_with(EAGAIN);
            }
            own.aio_lio_opcode = IOCB_CMD_PREAD;
            own.aio_buf = (uintptr_t) sink;
        }
    }
    return syscall(SYS_io_submit, context, 1, &list);
}

static long any_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    return number == SYS_io_submit && second > 0 ? submit_one(first, *(struct iocb **) third)
                                                 : syscall(number, first, second, third, fourth, fifth, sixth);
}

/* This and sendfile may write less than they were asked to, so one piece is enough. */
ssize_t writev(int fd, const struct iovec *pieces, int count) {
    struct target target;
    for (int i = 0; i < count; i++) {
        if (pieces[i].iov_len) {
            return find(fd, &target) ? write_file(&target, pieces[i].iov_base, pieces[i].iov_len, -1)
                                     : syscall(SYS_writev, fd, pieces, count);
        }
    }
    return 0;
}

ssize_t sendfile(int to, int from, off_t *offset, size_t length) {
    struct target target;
    if (!find(to, &target)) {
        return syscall(SYS_sendfile, to, from, offset, length);
    }
    char piece[PAGE];
    ssize_t count = pread(from, piece, length < PAGE ? length : PAGE, offset ? *offset : lseek(from, 0, SEEK_CUR));
    if (count > 0 && (count = write_file(&target, piece, count, -1)) > 0) {
        if (offset) {
            *offset += count;
        } else {
            lseek(from, count, SEEK_CUR);
        }
    }
    return count;
}

ssize_t copy_file_range(int from, off_t *from_offset, int to, off_t *to_offset, size_t length, unsigned flags) {
    struct target target;
    /* Callers fall back on other calls between file systems. */
    return find(to, &target) ? fail_with(EXDEV) : syscall(SYS_copy_file_range, from, from_offset, to, to_offset, length, flags);
}

int ftruncate(int fd, off_t size) {
    struct target target;
    if (!find(fd, &target)) {
        return syscall(SYS_ftruncate, fd, size);
    }
    struct file *file = file_of(&target.status);
    pthread_mutex_lock(&file->lock);
    make_data_dirty(file, &target, size, INT64_MAX);
    int result = syscall(SYS_ftruncate, fd, size);
    pthread_mutex_unlock(&file->lock);
    return result;
}

int fallocate(int fd, int mode, off_t offset, off_t length) {
    struct target target;
    if (!find(fd, &target)) {
        return syscall(SYS_fallocate, fd, mode, offset, length);
    }
    bool zeroes = mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE);
    if (!zeroes && lacks_room(&target, offset, offset + length)) {
        return fail_with(ENOSPC);
    }
    struct file *file = file_of(&target.status);
    pthread_mutex_lock(&file->lock);
    if (zeroes) {
        make_data_dirty(file, &target, offset, offset + length);
    }
    int result = syscall(SYS_fallocate, fd, mode, offset, length);
    pthread_mutex_unlock(&file->lock);
    return result;
}

int posix_fallocate(int fd, off_t offset, off_t length) { return fallocate(fd, 0, offset, length) ? errno : 0; }

/* Once a dropped page has left the cache, reads show what the disk holds. */
int posix_fadvise(int fd, off_t offset, off_t length, int advice) {
    struct target target;
    if (advice == POSIX_FADV_DONTNEED && find(fd, &target) && S_ISREG(target.status.st_mode)) {
        struct file *file = file_of(&target.status);
        pthread_mutex_lock(&file->lock);
        for (off_t page = (offset + PAGE - 1) / PAGE; page < file->pages->count; page++) {
            if (file->pages->state[page] == DROPPED && (!length || (page + 1) * PAGE <= offset + length)) {
                int writer = reopen(&target, O_WRONLY), old = open_state("old", file->inode, 0);
                off_t size = lseek(writer, 0, SEEK_END);
                copy_page(old, 2 * page, writer, page);
                require(!syscall(SYS_ftruncate, writer, size), target.path);
                file->pages->state[page] = CLEAN;
                close(writer);
                close(old);
            }
        }
        pthread_mutex_unlock(&file->lock);
    }
    return syscall(SYS_fadvise64, fd, offset, length, advice) ? errno : 0;
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset) {
    struct target target;
    require(!(flags & MAP_SHARED && protection & PROT_WRITE && find(fd, &target)), "cannot follow writes to a mapped file");
    return (void *) syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

int statvfs(const char *path, struct statvfs *result) {
    int (*real)(const char *, struct statvfs *) = library_symbol(RTLD_NEXT, "statvfs");
    char resolved[PATH_MAX];
    int status = real(path, result);
    if (!status && realpath(path, resolved) && is_under_root(resolved) && strike(FULL, resolved)) {
        result->f_bavail = result->f_bfree = 0;
    }
    return status;
}

/* Names. A record is a line of fields that ends, once the call has returned, with its result. */

struct name {
    ino_t directory;
    const char *last;
    /* Of what has the name now. The inode is 0 if nothing has. */
    struct stat status;
    char path[PATH_MAX + NAME_MAX + 1];
};

static bool find_name(int base, const char *path, struct name *name) {
    char parent[PATH_MAX];
    const char *slash = strrchr(path, '/');
    name->last = slash ? slash + 1 : path;
    snprintf(parent, sizeof parent, "%.*s.", (int) (name->last - path), path);
    struct target directory;
    int fd = syscall(SYS_openat, base, parent, O_PATH | O_CLOEXEC);
    bool found = fd >= 0 && find(fd, &directory);
    if (found) {
        name->directory = directory.status.st_ino;
        snprintf(name->path, sizeof name->path, "%s/%s", directory.path, name->last);
        if (lstat(name->path, &name->status)) {
            name->status = (struct stat) {0};
        }
    }
    if (fd >= 0) {
        close(fd);
    }
    return found;
}

static void begin_name_record(const char *format, ...) {
    char line[PATH_MAX] = "\n";
    va_list fields;
    va_start(fields, format);
    int length = 1 + vsnprintf(line + 1, sizeof line - 1, format, fields);
    va_end(fields);
    require(syscall(SYS_write, names_fd, line, length) == length, "cannot record a name");
}

static void keep_inode(const struct name *name) {
    char path[PATH_MAX];
    if (S_ISREG(name->status.st_mode)) {
        state_path(path, "inodes", name->status.st_ino);
        require(!syscall(SYS_linkat, AT_FDCWD, name->path, AT_FDCWD, path, 0) || errno == EEXIST || errno == ENOENT, path);
    }
}

/* Adds the inode that has the name now, releases names_lock, and passes on the call's result. */
static int end_name_record(struct name *name, int result) {
    int error = errno;
    char field[32] = "\tfailed";
    if (result >= 0) {
        if (lstat(name->path, &name->status)) {
            name->status = (struct stat) {0};
        }
        keep_inode(name);
        sprintf(field, "\t%lu", name->status.st_ino);
    }
    require(syscall(SYS_write, names_fd, field, strlen(field)) > 0, "cannot record a name");
    pthread_mutex_unlock(&names_lock);
    errno = error;
    return result;
}

static bool begin_creation(const struct name *name) {
    if (strike(FULL, name->path)) {
        return false;
    }
    pthread_mutex_lock(&names_lock);
    begin_name_record("CREATE\t%lu\t%s", name->directory, name->last);
    return true;
}

static int open_file(int base, const char *path, int flags, mode_t mode) {
    struct name name;
    if (!(flags & (O_CREAT | O_TRUNC)) || !find_name(base, path, &name)) {
        return syscall(SYS_openat, base, path, flags, mode);
    }
    if (!name.status.st_ino && flags & O_CREAT) {
        return begin_creation(&name) ? end_name_record(&name, syscall(SYS_openat, base, path, flags, mode)) : fail_with(ENOSPC);
    }
    int fd = syscall(SYS_openat, base, path, flags & ~O_TRUNC, mode);
    require(fd < 0 || !(flags & O_TRUNC) || !ftruncate(fd, 0), path);
    return fd;
}

#define MODE_AFTER(flags) ({ va_list rest; va_start(rest, flags); mode_t mode = va_arg(rest, mode_t); va_end(rest); mode; })

int open(const char *path, int flags, ...) { return open_file(AT_FDCWD, path, flags, MODE_AFTER(flags)); }

int openat(int base, const char *path, int flags, ...) { return open_file(base, path, flags, MODE_AFTER(flags)); }

int mkdir(const char *path, mode_t mode) {
    struct name name;
    if (!find_name(AT_FDCWD, path, &name) || name.status.st_ino) {
        return syscall(SYS_mkdirat, AT_FDCWD, path, mode);
    }
    return begin_creation(&name) ? end_name_record(&name, syscall(SYS_mkdirat, AT_FDCWD, path, mode)) : fail_with(ENOSPC);
}

int link(const char *from, const char *to) {
    struct name name;
    if (!find_name(AT_FDCWD, to, &name) || name.status.st_ino) {
        return syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
    }
    return begin_creation(&name) ? end_name_record(&name, syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0)) : fail_with(ENOSPC);
}

static bool is_empty_directory(const char *path) {
    DIR *directory = opendir(path);
    int entries = 0;
    while (directory && readdir(directory)) {
        entries++;
    }
    return directory && !closedir(directory) && entries == 2;
}

int unlinkat(int base, const char *path, int flags) {
    struct name name;
    char kept[PATH_MAX];
    if (!find_name(base, path, &name) || !name.status.st_ino) {
        return syscall(SYS_unlinkat, base, path, flags);
    }
    pthread_mutex_lock(&names_lock);
    keep_inode(&name);
    begin_name_record("REMOVE\t%lu\t%s\t%lu", name.directory, name.last, name.status.st_ino);
    /* A directory cannot be linked, so it is moved to where the inodes are kept. */
    return end_name_record(&name, flags & AT_REMOVEDIR && is_empty_directory(name.path)
            ? syscall(SYS_renameat2, base, path, AT_FDCWD, state_path(kept, "inodes", name.status.st_ino), 0)
            : syscall(SYS_unlinkat, base, path, flags));
}

int unlink(const char *path) { return unlinkat(AT_FDCWD, path, 0); }

int rmdir(const char *path) { return unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }

int remove(const char *path) { return !unlink(path) ? 0 : errno == EISDIR ? rmdir(path) : -1; }

int renameat(int from_base, const char *from_path, int to_base, const char *to_path) {
    struct name from, to;
    if (!find_name(from_base, from_path, &from) || !find_name(to_base, to_path, &to) || !from.status.st_ino) {
        return syscall(SYS_renameat2, from_base, from_path, to_base, to_path, 0);
    }
    pthread_mutex_lock(&names_lock);
    keep_inode(&to);
    if (S_ISREG(from.status.st_mode)) {
        file_of(&from.status)->name_synced = false;
    }
    begin_name_record("RENAME\t%lu\t%s\t%lu\t%lu\t%s\t%lu",
            from.directory, from.last, from.status.st_ino, to.directory, to.last, to.status.st_ino);
    return end_name_record(&to, syscall(SYS_renameat2, from_base, from_path, to_base, to_path, 0));
}

int rename(const char *from, const char *to) { return renameat(AT_FDCWD, from, AT_FDCWD, to); }

#undef syscall

long syscall(long number, ...) {
    long arguments[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++) {
        arguments[i] = va_arg(rest, long);
    }
    va_end(rest);
    return any_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

/* On a 64-bit system, these are second names of the same functions. */
__asm__(".globl open64, openat64, pwrite64, sendfile64, ftruncate64, fallocate64, posix_fallocate64, mmap64, statvfs64\n"
        ".globl posix_fadvise64; .set posix_fadvise64, posix_fadvise; .globl pread64; .set pread64, pread\n"
        ".set open64, open; .set openat64, openat; .set pwrite64, pwrite; .set sendfile64, sendfile\n"
        ".set ftruncate64, ftruncate; .set fallocate64, fallocate; .set posix_fallocate64, posix_fallocate\n"
        ".set mmap64, mmap; .set statvfs64, statvfs");

/* jnr-ffi asks libc's own handle for each function, which passes over preloaded libraries. */

static void *library_symbol(void *library, const char *name) {
    void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    require(real, "this needs glibc 2.34 or later");
    return real(library, name);
}

void *dlsym(void *library, const char *name) {
    Dl_info own, first;
    void *preferred = library_symbol(RTLD_DEFAULT, name);
    bool replaced = preferred && dladdr(preferred, &first) && dladdr(load, &own) && first.dli_fbase == own.dli_fbase;
    /* This lookup comes last, so that dlerror describes it. */
    void *found = library_symbol(library, name);
    return found && replaced ? preferred : found;
}
