// Reading directories. A listing is taken whole, at the first read.
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "private.h"

struct _DIR {
  int fd, size, offset, dots;
  char *listing;
  _Alignas(struct dirent) char entry[sizeof(struct dirent) + NAME_MAX + 1];
};

DIR *fdopendir(int fd) {
  struct stat found;
  if (fstat(fd, &found)) return NULL;
  if (!S_ISDIR(found.st_mode)) return errno = ENOTDIR, NULL;
  DIR *directory = calloc(1, sizeof *directory);
  if (directory) directory->fd = fd;
  return directory;
}

DIR *opendir(const char *path) {
  int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *directory = fd < 0 ? NULL : calloc(1, sizeof *directory);
  if (directory) directory->fd = fd;
  else if (fd >= 0) close(fd);
  return directory;
}

void rewinddir(DIR *directory) {
  free(directory->listing);
  *directory = (DIR){.fd = directory->fd};
}

static bool load(DIR *directory) {
  for (int room = 16384;; room = directory->size) {
    if (!(directory->listing = malloc(room))) return false;
    int size = directory->size = checked(tellin_list(directory->fd, directory->listing, room));
    if (size >= 0 && size <= room) return true;
    rewinddir(directory);
    if (size < 0) return false;
    directory->size = size;
  }
}

struct dirent *readdir(DIR *directory) {
  if (!directory->listing && !load(directory)) return NULL;
  struct dirent *entry = (struct dirent *)directory->entry;
  if (directory->dots < 2) {
    entry->d_type = DT_DIR;
    strcpy(entry->d_name, directory->dots++ ? ".." : ".");
    return entry;
  }
  if (directory->offset == directory->size) return NULL;
  const char *record = directory->listing + directory->offset;
  size_t length = strlen(record + 1);
  directory->offset += length + 2;
  if (length > NAME_MAX) return errno = ENAMETOOLONG, NULL;
  entry->d_type = IFTODT(record[0] << 12);
  memcpy(entry->d_name, record + 1, length + 1);
  return entry;
}

int dirfd(DIR *directory) { return directory->fd; }

int closedir(DIR *directory) {
  int fd = directory->fd;
  free(directory->listing);
  free(directory);
  return close(fd);
}
