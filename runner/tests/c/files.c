// A preview 1 server whose one tool works on the folder /data. It answers with the line of the first
// check that fails, or with 0.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(condition) if (!(condition)) return __LINE__

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static int work(void) {
    static char bytes[200000], name[300];
    struct stat status;
    int file = open("/data/caf\xe9", O_RDWR | O_CREAT | O_EXCL);
    CHECK(write(file, bytes, sizeof bytes) == sizeof bytes);
    CHECK(pwrite(file, "abc", 3, 1) == 3 && lseek(file, 0, SEEK_CUR) == sizeof bytes);
    CHECK(lseek(file, 2, SEEK_SET) == 2 && read(file, name, 2) == 2 && !memcmp(name, "bc", 2));
    CHECK(poll(&(struct pollfd){file, POLLIN}, 1, -1) == 1);
    CHECK(!ftruncate(file, 4) && !fsync(file) && !close(file) && close(file) && errno == EBADF);

    file = open("/data/caf\xe9", O_RDWR | O_APPEND);
    CHECK(read(file, name, 9) == 4 && lseek(file, 0, SEEK_SET) == 0 && write(file, "d", 1) == 1);
    CHECK(pread(file, name, 9, 1) == 4 && !memcmp(name, "abcd", 4));
    CHECK(fcntl(file, F_GETFL) == (O_RDWR | O_APPEND) && !close(file));

    CHECK(!mkdir("/data/sub", 0777) && !rename("/data/caf\xe9", "/data/sub/moved"));
    CHECK(!symlink("sub/moved", "/data/link") && readlink("/data/link", name, 3) == 3);
    CHECK(!link("/data/sub/moved", "/data/same") && !stat("/data/link", &status));
    CHECK(S_ISREG(status.st_mode) && status.st_size == 5 && status.st_nlink == 2);
    CHECK(!utimensat(AT_FDCWD, "/data/same", (struct timespec[]){{1, 0}, {2, 3}}, 0));
    CHECK(!stat("/data/same", &status) && status.st_mtim.tv_nsec == 3);
    CHECK(rmdir("/data/sub") && errno == ENOTEMPTY && !unlink("/data/link"));

    for (int index = 0; index < 200; index++) {
        snprintf(name, sizeof name, "/data/sub/%0100d", index);
        CHECK(!close(open(name, O_WRONLY | O_CREAT)));
    }
    CHECK(count_entries("/data/sub") == 203);
    CHECK(open("/data/.mcp.json", O_WRONLY | O_CREAT) < 0 && errno == EPERM);
    return 0;
}

int main(void) {
    static char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        const char *key = strstr(line, "\"id\":");
        if (!key) continue;
        printf("{\"jsonrpc\":\"2.0\",\"id\":%ld,\"result\":", strtol(key + strlen("\"id\":"), NULL, 10));
        if (strstr(line, "\"tools/call\"")) {
            printf("{\"content\":[{\"type\":\"text\",\"text\":\"%d\"}]}}\n", work());
        } else if (strstr(line, "\"tools/list\"")) {
            puts("{\"tools\":[{\"name\":\"work\",\"inputSchema\":{\"type\":\"object\"}}]}}");
        } else {
            puts("{\"supportedVersions\":[\"2026-07-28\"],\"capabilities\":{\"tools\":{}}}}");
        }
        fflush(stdout);
    }
}
