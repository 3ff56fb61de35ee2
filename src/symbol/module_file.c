/* Finds the file behind a mapping, which may be deleted, replaced or in another mount namespace. */
#include "symbol/module.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"

/* From <linux/fs.h> and <linux/magic.h>. The first of these clashes with some libcs' headers. */
#define GET_INODE_GENERATION _IOR('v', 1, long)
#define OVERLAYFS_MAGIC 0x794c7630

enum { LARGEST_COPY = 16 << 20, ALL_COPIES = 128 << 20 };

struct module *module_new(struct function_pool *pool, const char *path)
{
	static const char deleted[] = " (deleted)";
	struct module *module = ARENA_NEW(&pool->arena, struct module, 1);
	size_t length = strlen(path);

	if (length > strlen(deleted) && !strcmp(path + length - strlen(deleted), deleted))
		length -= strlen(deleted);
	module->pool = pool;
	module->path = arena_strndup(&pool->arena, path, length);
	module->name = file_name_of(module->path);
	return module;
}

/* Devices are not compared, because stat() gives other ones on btrfs and overlayfs. */
static bool is_mapped_inode(int fd, const struct stat *status, const struct code_mapping *mapping)
{
	long generation = 0;

	/* A file that is deleted and written again often gets the same inode number. */
	return status->st_ino == mapping->inode &&
	       (!mapping->generation || syscall(SYS_ioctl, fd, GET_INODE_GENERATION, &generation) ||
	        (uint32_t)generation == mapping->generation);
}

/* There, a mapping may show the inode of the layer below, which stat() hides. */
static bool is_on_overlayfs(int fd)
{
	struct statfs status;

	return !fstatfs(fd, &status) && status.f_type == OVERLAYFS_MAGIC;
}

/* An old file on a file system that is always in use is not the command's to unmount or remove. */
static bool may_be_removed(const struct function_pool *pool, const struct stat *file)
{
	static const char *const busy_folders[] = {"/", "/usr", "."};
	const struct timespec changed = file->st_ctim, started = pool->started;
	struct stat folder;

	if ((COMPARE(changed.tv_sec, started.tv_sec)
	             ?: COMPARE(changed.tv_nsec, started.tv_nsec)) >= 0)
		return true;
	for (size_t i = 0; i < LENGTH(busy_folders); i++)
		if (!stat(busy_folders[i], &folder) && folder.st_dev == file->st_dev)
			return false;
	return true;
}

/*
 * A mapping keeps its file system busy and its file's blocks in use, and pcount hears of an exit
 * only later. So a file that the command may remove is copied, unless it is too large for that.
 */
static void take_file(struct module *module, int fd, const struct stat *status)
{
	struct function_pool *pool = module->pool;
	const size_t size = (size_t)status->st_size;

	module->keeps_file_busy = module->process && may_be_removed(pool, status);
	if (module->keeps_file_busy && size <= LARGEST_COPY &&
	    pool->copied_bytes + size <= ALL_COPIES) {
		module->file = mapped_file_copy(fd, size);
		module->keeps_file_busy = false;
		pool->copied_bytes += size;
	} else {
		module->file = mapped_file_of(fd, size);
	}
	module->modified = status->st_mtim;
	module->inode = status->st_ino;
	module->size = size;
}

enum inode_check { SAME_INODE, SAME_INODE_OR_OVERLAY };

static bool try_path(struct module *module, const char *path, const struct code_mapping *mapping,
                     enum inode_check check)
{
	struct stat status;
	const int fd = open_regular_file(path, &status);

	if (fd < 0)
		return false;
	if (is_mapped_inode(fd, &status, mapping) ||
	    (check == SAME_INODE_OR_OVERLAY && is_on_overlayfs(fd)))
		take_file(module, fd, &status);
	close(fd);
	return module->file.bytes;
}

/* In another mount namespace, /proc/PID/maps starts a path with the process's chroot. */
static const char *without_root(struct arena *arena, const char *proc, const char *path)
{
	char root[PATH_MAX];
	const ssize_t length = readlink(arena_format(arena, "%s/root", proc), root, sizeof root);

	return length > 1 && !strncmp(path, root, (size_t)length) ? path + length : path;
}

static bool find_file(struct module *module, const struct code_mapping *mapping)
{
	if (try_path(module, mapping->path, mapping, SAME_INODE))
		return true;

	SCRATCH_ARENA(scratch);
	const char *proc = arena_format(&scratch, "/proc/%d", module->process);
	const char *in_root = arena_format(&scratch, "%s/root%s", proc, mapping->path);
	const char *in_chroot = arena_format(&scratch, "%s/root%s", proc,
	                                     without_root(&scratch, proc, mapping->path));
	/* This link needs privilege. */
	const char *link = arena_format(&scratch, "%s/map_files/%" PRIx64 "-%" PRIx64, proc,
	                                mapping->start, mapping->end);

	return try_path(module, link, mapping, SAME_INODE) ||
	       try_path(module, arena_format(&scratch, "%s/exe", proc), mapping, SAME_INODE) ||
	       try_path(module, in_root, mapping, SAME_INODE_OR_OVERLAY) ||
	       try_path(module, in_chroot, mapping, SAME_INODE_OR_OVERLAY);
}

/* All 64-bit processes have the same vDSO, so pcount reads its own. */
static void use_own_vdso(struct module *module)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (header)
		elf_parse((const uint8_t *)header,
		          header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr), NATIVE_MACHINE,
		          &module->elf);
}

void module_open_file(struct module *module, pid_t process, const struct code_mapping *mapping)
{
	module->process = process;
	if (!strcmp(mapping->path, "[vdso]") && mapping->start > UINT32_MAX)
		use_own_vdso(module);
	else if (*mapping->path == '/' && find_file(module, mapping))
		elf_parse(module->file.bytes, module->file.size, NATIVE_MACHINE, &module->elf);
}

static bool is_unchanged(const struct module *module, const struct stat *status)
{
	return (size_t)status->st_size == module->size &&
	       !memcmp(&status->st_mtim, &module->modified, sizeof module->modified);
}

bool module_is_outdated(const struct module *module)
{
	struct stat status;

	return module->file.bytes && !stat(module->path, &status) &&
	       status.st_ino == module->inode && !is_unchanged(module, &status);
}

void module_release_file(struct module *module)
{
	assert(!module->dwarf); /* which points into the file */
	code_tables_close(module->tables);
	mapped_file_close(&module->file);
	number_map_free(&module->sites);
	module->tables = NULL;
	module->elf = (struct elf){0};
	module->keeps_file_busy = false;
	module->is_released = true;
}

static void reopen_file(struct module *module)
{
	struct stat status;
	const int fd = open_regular_file(module->path, &status);

	if (fd < 0)
		return;
	if (status.st_ino == module->inode && is_unchanged(module, &status))
		module->file = mapped_file_of(fd, module->size);
	elf_parse(module->file.bytes, module->file.size, NATIVE_MACHINE, &module->elf);
	close(fd);
}

void module_open_lines(struct module *module)
{
	if (module->has_opened_lines)
		return;
	module->has_opened_lines = true;
	/* A mapping shows the new contents, whose lines would not be those of the code that ran. */
	if (!module->file.is_copy && module_is_outdated(module))
		module_release_file(module);
	else if (module->is_released)
		reopen_file(module);
	if (module->elf.bytes)
		module->dwarf = dwarf_open(&module->elf, module->process, module->path);
}

void module_close(struct module *module)
{
	dwarf_close(module->dwarf);
	module->dwarf = NULL;
	module_release_file(module);
	number_map_free(&module->functions);
}
