// The runtimes' SQLite. It takes the same locks as a native one does, so that both can use one file.
//
// Programs that share a database in WAL mode also share its index, in memory that each of them maps.
// A guest cannot. So it keeps the index on its own heap, and for as long as it does, it holds a lock that
// keeps every other program out. If another has the database open, the guest is told that it is locked.

// The options of Debian's build, which is what most servers have been tried with.
#define SQLITE_ENABLE_COLUMN_METADATA 1
#define SQLITE_ENABLE_DBSTAT_VTAB 1
#define SQLITE_ENABLE_FTS3_PARENTHESIS 1
#define SQLITE_ENABLE_FTS4 1
#define SQLITE_ENABLE_FTS5 1
#define SQLITE_ENABLE_MATH_FUNCTIONS 1
#define SQLITE_ENABLE_RTREE 1
#define SQLITE_MAX_VARIABLE_NUMBER 250000
#define SQLITE_SOUNDEX 1

#define SQLITE_MAX_MMAP_SIZE 0
#define SQLITE_MAX_WORKER_THREADS 0
#define SQLITE_OMIT_LOAD_EXTENSION 1
#define SQLITE_THREADSAFE 1

#define HAVE_LOCALTIME_R 1
#define HAVE_LSTAT 1
#define HAVE_MREMAP 0
#define HAVE_READLINK 1
#define USE_PREAD 1

#define _GNU_SOURCE 1
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// wasi-libc has no numbers for locks. The engine's `fcntl` knows these.
#define F_GETLK 12
#define F_SETLK 13
#define F_SETLKW 14
#define F_RDLCK 0
#define F_WRLCK 1
#define F_UNLCK 2

// Nor has it these. With them, a journal that root makes belongs to the database's owner.
int fchown(int descriptor, uid_t user, gid_t group);
uid_t geteuid(void);

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <time.h>

// SQLite keeps a table of these, though with the index on the heap it never calls them.
static void *refuse_to_map(void *start, size_t len, int access, int flags, int file, off_t offset) {
    errno = ENOSYS;
    return MAP_FAILED;
}

static int refuse_to_unmap(void *start, size_t len) {
    errno = ENOSYS;
    return -1;
}

#define mmap refuse_to_map
#define munmap refuse_to_unmap

// On WASI, SQLite would leave out WAL, and lock with a folder that no other program looks for.
#undef __wasi__
#define SQLITE_EXTRA_INIT install_own_vfs
#include "sqlite3.c"

// The byte of a database's header that is 2 in WAL mode.
#define READ_VERSION_OFFSET 19

static sqlite3_io_methods own_methods;

// Keeps every other program out, as SQLite's own "unix-excl" does for all databases. It is the whole
// instance's, so its own connections still share the database.
static int claim(unixFile *file) {
    unixInodeInfo *inode = file->pInode;
    if (inode->bProcessLock) return SQLITE_OK;
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = SHARED_FIRST, .l_len = SHARED_SIZE};
    if (fcntl(file->h, F_SETLK, &lock) != 0) {
        // The runner could not open it for writing, which an exclusive lock takes.
        return errno == EBADF ? SQLITE_CANTOPEN : sqliteErrorFromPosixError(errno, SQLITE_IOERR_LOCK);
    }
    inode->bProcessLock = 1;
    // SQLite then puts off closing descriptors, which would release the lock.
    inode->nLock++;
    return SQLITE_OK;
}

// Under a claim, SQLite must take and release no lock of the system's, or it would undo that.
static int change_lock(int (*change)(sqlite3_file *, int), unixFile *file, int level) {
    unsigned short flags = file->ctrlFlags;
    if (file->pInode->bProcessLock) file->ctrlFlags = (flags | UNIXFILE_EXCL) & ~UNIXFILE_RDONLY;
    int status = change((sqlite3_file *)file, level);
    file->ctrlFlags = flags;
    return status;
}

static int own_unlock(sqlite3_file *handle, int level) {
    unixFile *file = (unixFile *)handle;
    unixInodeInfo *inode = file->pInode;
    int is_last = level == NO_LOCK && file->eFileLock > NO_LOCK && inode->nShared == 1;
    if (is_last && inode->bProcessLock && !inode->pShmNode) {
        // SQLite is about to unlock the whole file.
        inode->bProcessLock = 0;
        inode->nLock--;
    }
    return change_lock(unixUnlock, file, level);
}

// The claim is made here because this is where SQLite waits for a lock, as long as the caller allows.
static int own_lock(sqlite3_file *handle, int level) {
    unixFile *file = (unixFile *)handle;
    int is_first = file->eFileLock == NO_LOCK;
    int status = change_lock(unixLock, file, level);
    unsigned char version = 0;
    if (status != SQLITE_OK || !is_first) return status;
    if (pread(file->h, &version, 1, READ_VERSION_OFFSET) == 1 && version == 2) status = claim(file);
    if (status != SQLITE_OK) own_unlock(handle, NO_LOCK);
    return status;
}

// With the claim, SQLite puts the index on the heap. It is made here too, for a database whose header
// did not say WAL.
static int own_map_index(
    sqlite3_file *handle, int region, int size, int extend, void volatile **mapped) {
    int status = claim((unixFile *)handle);
    return status == SQLITE_OK ? unixShmMap(handle, region, size, extend, mapped) : status;
}

static int own_close(sqlite3_file *handle) {
    own_unlock(handle, NO_LOCK);
    return unixClose(handle);
}

static int own_open(
    sqlite3_vfs *vfs, sqlite3_filename name, sqlite3_file *handle, int flags, int *opened_as) {
    if (flags & SQLITE_OPEN_WAL) {
        unixFile *database = (unixFile *)sqlite3_database_file_object(name);
        // A read-only database with no log has nothing in its log. An empty one in memory says that.
        if (access(database->zPath, W_OK) != 0 && access(name, F_OK) != 0) {
            sqlite3MemJournalOpen(handle);
            if (opened_as) *opened_as = SQLITE_OPEN_READONLY;
            return SQLITE_OK;
        }
    }
    int status = unixOpen(vfs, name, handle, flags, opened_as);
    if (handle->pMethods == &posixIoMethods) handle->pMethods = &own_methods;
    return status;
}

// There is no /dev/urandom, and SQLite would make do with the time.
static int own_randomness(sqlite3_vfs *vfs, int len, char *buffer) {
    return getentropy(buffer, len) == 0 ? len : 0;
}

int install_own_vfs(const char *unused) {
    own_methods = posixIoMethods;
    own_methods.xClose = own_close;
    own_methods.xLock = own_lock;
    own_methods.xUnlock = own_unlock;
    own_methods.xShmMap = own_map_index;
    // Without a claim, SQLite would map a file that the guest cannot share, whichever VFS is named.
    for (sqlite3_vfs *vfs = sqlite3_vfs_find(0); vfs; vfs = vfs->pNext) {
        if (vfs->xOpen != unixOpen) continue;
        vfs->xOpen = own_open;
        vfs->xRandomness = own_randomness;
    }
    return SQLITE_OK;
}
