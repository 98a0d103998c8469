#include "control/key.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/rand.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/textfile.h"

int fm_key_generate(struct fm_key *key, struct fm_error *error)
{
	unsigned char bytes[FM_KEY_MADE_LENGTH / 2];

	*key = (struct fm_key){0};
	if (RAND_bytes(bytes, sizeof(bytes)) != 1)
		return fm_fail(error, FM_FAILED, "cannot get random bytes for a key");
	for (size_t i = 0; i < sizeof(bytes); i++)
		fm_print(key->text + 2 * i, 3, "%02x", bytes[i]);
	return 0;
}

static int default_path(char *path, size_t size, struct fm_error *error)
{
	const char *config = getenv("XDG_CONFIG_HOME");
	const char *home = getenv("HOME");

	if (config && *config == '/') {
		fm_print(path, size, "%s/fabmark/key", config);
		return 0;
	}
	if (!home || !*home) {
		const struct passwd *user = getpwuid(getuid());

		if (!user)
			return fm_fail(
				error, FM_BAD_INPUT,
				"there is no home folder to keep the key in; give --key-file");
		home = user->pw_dir;
	}
	fm_print(path, size, "%s/.config/fabmark/key", home);
	return 0;
}

/* Fills in the nearest folder above the path that exists. Returns an errno if unwritable, or 0. */
static int find_obstacle(const char *path, char *folder, size_t size)
{
	struct stat status;

	fm_copy(folder, size, path);
	do {
		char *slash = strrchr(folder, '/');

		if (slash)
			slash[slash == folder] = '\0';
		else
			fm_copy(folder, size, ".");
	} while (stat(folder, &status) < 0 && strcmp(folder, ".") != 0 && strcmp(folder, "/") != 0);
	if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
		return ENOTDIR;
	return access(folder, W_OK | X_OK) < 0 ? errno : 0;
}

static int check_place(const char *path, struct fm_error *error)
{
	char folder[PATH_MAX];
	int obstacle = find_obstacle(path, folder, sizeof(folder));
	const char *home = getenv("HOME");

	if (!obstacle)
		return 0;
	return fm_fail(error, FM_BAD_INPUT,
		       "cannot create the key %s: %s%s is not writable: %s; name another place "
		       "with --key-file or XDG_CONFIG_HOME",
		       path, folder, home && strcmp(home, folder) == 0 ? " (HOME)" : "",
		       strerror(obstacle));
}

static void make_folders(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, S_IRWXU);
		*slash = '/';
	}
}

/* The file appears whole or not at all. If several processes race, all get the first one's key. */
static int create_file(const char *path, struct fm_error *error)
{
	struct fm_key key;

	if (check_place(path, error) < 0 || fm_key_generate(&key, error) < 0)
		return -1;

	char *draft = fm_format("%s.XXXXXX", path);

	make_folders(draft);

	int file = mkostemp(draft, O_CLOEXEC);
	bool made = file >= 0 && dprintf(file, "%s\n", key.text) > 0 && fsync(file) == 0 &&
		    (link(draft, path) == 0 || errno == EEXIST);

	if (!made)
		fm_error_set(error, FM_BAD_INPUT,
			     "cannot create the key %s: %s; name another place with --key-file",
			     path, strerror(errno));
	if (file >= 0) {
		close(file);
		unlink(draft);
	}
	free(draft);
	return made ? 0 : -1;
}

/* Returns the number of characters. */
static size_t copy_trimmed(struct fm_key *key, const char *text)
{
	size_t characters = 0;

	while (isspace((unsigned char)*text))
		text++;

	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	memcpy(key->text, text, length);
	for (size_t i = 0; i < length; i++)
		characters += ((unsigned char)text[i] & 0xc0U) != 0x80U;
	return characters;
}

static void warn_if_exposed(const char *path)
{
	struct stat file;

	if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & S_IROTH))
		fputs("fabmark: other users can read the key file; make it private with chmod "
		      "600\n",
		      stderr);
}

int fm_key_load(const char *path, bool create, struct fm_key *key, struct fm_error *error)
{
	*key = (struct fm_key){0};
	if (path)
		fm_copy(key->path, sizeof(key->path), path);
	else if (default_path(key->path, sizeof(key->path), error) < 0)
		return -1;
	if ((create || !path) && access(key->path, F_OK) < 0 && create_file(key->path, error) < 0)
		return -1;

	char *text = fm_textfile_read(key->path, FM_KEY_MAX_BYTES, error);

	if (!text) {
		fm_error_locate(error, "key file");
		return -1;
	}

	size_t characters = copy_trimmed(key, text);

	free(text);
	if (characters < FM_KEY_MIN_CHARACTERS)
		return fm_fail(error, FM_BAD_INPUT,
			       "the key in %s is too short: it has %zu characters and needs %d; "
			       "write one with `openssl rand -hex 32`",
			       key->path, characters, FM_KEY_MIN_CHARACTERS);
	warn_if_exposed(key->path);
	return 0;
}

int fm_key_check(struct fm_error *error)
{
	struct fm_key key;

	if (default_path(key.path, sizeof(key.path), error) < 0)
		return -1;
	return access(key.path, F_OK) == 0 ? fm_key_load(NULL, false, &key, error)
					   : check_place(key.path, error);
}
