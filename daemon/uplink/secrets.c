#include "daemon/uplink/secrets.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/macros.h"

#define TELLING_LENGTH 5

struct reading {
	char *error;
	size_t error_size;
	const char *key;
};

static bool
refuse(const struct reading *reading, const char *problem)
{
	/* Not the file's name, which may be the secret itself, put there by mistake. */
	snprintf(reading->error, reading->error_size, "cannot use %s: %s", reading->key, problem);
	return false;
}

static bool
locate(struct reading *reading, const char *key, const char *name, char path[PATH_MAX])
{
	const char *credentials = getenv("CREDENTIALS_DIRECTORY");
	struct stat status;
	int length;

	reading->key = key;
	if (!name)
		return true;
	if (*name == '/')
		length = snprintf(path, PATH_MAX, "%s", name);
	else
		length = snprintf(path, PATH_MAX, "%s/%s", credentials ? credentials : "", name);
	if (length >= PATH_MAX)
		return refuse(reading, strerror(ENAMETOOLONG));
	if (*name != '/' && (!credentials || access(path, F_OK) < 0))
		return refuse(reading, "the service has no credential of that name; add a "
				       "LoadCredential= to it, or give an absolute path");
	if (stat(path, &status) < 0 || access(path, R_OK) < 0)
		return refuse(reading, errno == EACCES
					       ? "judder-uplink's user may not read it; pass it "
						 "with LoadCredential="
					       : strerror(errno));
	return S_ISREG(status.st_mode) || refuse(reading, "it is not a regular file");
}

static void
forget(char *secret)
{
	if (secret)
		explicit_bzero(secret, strlen(secret));
	free(secret);
}

static bool
read_secret(struct reading *reading, const char *key, const char *name, char **out)
{
	char path[PATH_MAX];
	ssize_t length;

	if (!name)
		return true;
	if (!locate(reading, key, name, path))
		return false;
	if (!(*out = calloc(1, SECRET_MAX_BYTES + 2)))
		return refuse(reading, strerror(ENOMEM));
	length = read_file(path, *out, SECRET_MAX_BYTES + 1);
	if (length < 0)
		return refuse(reading, strerror((int)-length));
	if (length > SECRET_MAX_BYTES)
		return refuse(reading, "it is larger than 16 KiB");
	while (length > 0 && isspace((unsigned char)(*out)[length - 1]))
		(*out)[--length] = '\0';
	for (ssize_t i = 0; i < length; i++)
		if (iscntrl((unsigned char)(*out)[i]))
			return refuse(reading, "expected one line of text");
	return length > 0 || refuse(reading, "it is empty");
}

static char *
basic_credentials(const char *username, const char *password)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *pair, *out;
	int length = asprintf(&pair, "%s:%s", username, password);

	if (length < 0)
		return NULL;
	out = calloc(((size_t)length + 2) / 3 * 4 + 1, 1);
	for (int i = 0, used = 0; out && i < length; i += 3) {
		uint32_t bits = 0;

		for (int j = 0; j < 3; j++)
			bits = bits << 8 | (i + j < length ? (unsigned char)pair[i + j] : 0);
		for (int j = 0; j < 4; j++)
			out[used++] =
				(char)(i + j <= length ? digits[bits >> (18 - 6 * j) & 63] : '=');
	}
	forget(pair);
	return out;
}

bool
secrets_read(struct secrets *secrets, const struct endpoint *endpoint, char *error,
	     size_t error_size)
{
	struct reading reading = { .error = error, .error_size = error_size };

	*error = '\0';
	*secrets = (struct secrets){ .query = strchr(endpoint->url, '?') };
	if (!locate(&reading, "ca_file", endpoint->ca_file, secrets->ca_path) ||
	    !locate(&reading, "certificate_file", endpoint->certificate_file,
		    secrets->certificate_path) ||
	    !locate(&reading, "key_file", endpoint->key_file, secrets->key_path) ||
	    !read_secret(&reading, "token_file", endpoint->token_file, &secrets->token) ||
	    !read_secret(&reading, "s3_access_key_file", endpoint->s3_access_key_file,
			 &secrets->s3_access_key) ||
	    !read_secret(&reading, "s3_secret_key_file", endpoint->s3_secret_key_file,
			 &secrets->s3_secret_key) ||
	    !read_secret(&reading, "s3_session_token_file", endpoint->s3_session_token_file,
			 &secrets->s3_session_token) ||
	    !read_secret(&reading, "password_file", endpoint->password_file, &secrets->password))
		return false;
	if (secrets->password &&
	    !(secrets->basic = basic_credentials(endpoint->username, secrets->password)))
		return refuse(&reading, strerror(ENOMEM));
	return true;
}

void
secrets_deinit(struct secrets *secrets)
{
	forget(STEAL(secrets->token));
	forget(STEAL(secrets->password));
	forget(STEAL(secrets->basic));
	forget(STEAL(secrets->s3_access_key));
	forget(STEAL(secrets->s3_secret_key));
	forget(STEAL(secrets->s3_session_token));
}

static bool
shares_a_stretch(const char *text, const char *secret)
{
	size_t secret_length = strlen(secret), length = MIN(secret_length, TELLING_LENGTH);

	for (const char *at = text; strnlen(at, length) == length; at++)
		if (memmem(secret, secret_length, at, length))
			return true;
	return false;
}

bool
secrets_appear_in(const struct secrets *secrets, const char *text)
{
	const char *all[] = {
		secrets->token,         secrets->password,      secrets->basic,
		secrets->s3_access_key, secrets->s3_secret_key, secrets->s3_session_token,
		secrets->query,
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i] && shares_a_stretch(text, all[i]))
			return true;
	return false;
}
