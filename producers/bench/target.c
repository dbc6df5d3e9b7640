#include "producers/bench/target.h"

#include <png.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"

GLuint
texture_new(int width, int height, const void *pixels)
{
	GLuint texture;

	glGenTextures(1, &texture);
	glBindTexture(GL_TEXTURE_2D, texture);
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
		     pixels);
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
	return texture;
}

static GLuint
framebuffer_new(void)
{
	GLuint framebuffer;

	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	return framebuffer;
}

GLuint
framebuffer_of(GLuint texture)
{
	GLuint framebuffer = framebuffer_new();

	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
	return framebuffer;
}

static void
attach(const struct judder_bench_target *shown, GLenum attachment, GLenum format)
{
	GLuint buffer;

	glGenRenderbuffers(1, &buffer);
	glBindRenderbuffer(GL_RENDERBUFFER, buffer);
	if (shown->samples > 0)
		glRenderbufferStorageMultisample(GL_RENDERBUFFER, shown->samples, format,
						 shown->width, shown->height);
	else
		glRenderbufferStorage(GL_RENDERBUFFER, format, shown->width, shown->height);
	glFramebufferRenderbuffer(GL_FRAMEBUFFER, attachment, GL_RENDERBUFFER, buffer);
}

static int
check_limits(const struct judder_bench_target *shown, bool has_version_3)
{
	GLint max_side = 0, max_samples = 0;

	glGetIntegerv(GL_MAX_RENDERBUFFER_SIZE, &max_side);
	if (has_version_3)
		glGetIntegerv(GL_MAX_SAMPLES, &max_samples);
	if (MAX(shown->width, shown->height) > max_side)
		log_error("--size: this driver's limit is %d a side", max_side);
	else if (shown->samples > 0 && !has_version_3)
		log_error("--msaa needs OpenGL ES 3, which this driver lacks");
	else if (shown->samples > max_samples)
		log_error("--msaa: this driver's limit is %d", max_samples);
	else
		return 0;
	return -ERANGE;
}

int
target_init(struct target *target, const struct run_settings *settings, bool has_version_3)
{
	struct judder_bench_target *shown = &target->shown;

	*shown = (struct judder_bench_target){ .width = settings->width,
					       .height = settings->height,
					       .samples = settings->msaa > 1 ? settings->msaa : 0 };
	if (check_limits(shown, has_version_3) < 0)
		return -ERANGE;
	target->resolved = framebuffer_of(texture_new(shown->width, shown->height, NULL));
	glBindTexture(GL_TEXTURE_2D, 0);
	shown->framebuffer = shown->samples ? framebuffer_new() : target->resolved;
	if (shown->samples) {
		attach(shown, GL_COLOR_ATTACHMENT0, GL_RGBA8);
		/* A driver may round it up. */
		glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_SAMPLES,
					     &shown->samples);
	}
	attach(shown, GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT16);
	if (glGetError() != GL_NO_ERROR ||
	    glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
		log_error("the driver makes no target of %dx%d; try a smaller --size or --msaa",
			  shown->width, shown->height);
		return -ENOMEM;
	}
	glViewport(0, 0, shown->width, shown->height);
	glClearColor(0, 0, 0, 1);
	glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
	return 0;
}

void
target_swap(const struct target *target)
{
	const struct judder_bench_target *shown = &target->shown;

	if (shown->samples) {
		GLboolean has_scissor = glIsEnabled(GL_SCISSOR_TEST);

		glDisable(GL_SCISSOR_TEST);
		glBindFramebuffer(GL_READ_FRAMEBUFFER, shown->framebuffer);
		glBindFramebuffer(GL_DRAW_FRAMEBUFFER, target->resolved);
		glBlitFramebuffer(0, 0, shown->width, shown->height, 0, 0, shown->width,
				  shown->height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
		glBindFramebuffer(GL_FRAMEBUFFER, shown->framebuffer);
		if (has_scissor)
			glEnable(GL_SCISSOR_TEST);
	}
	glFlush();
}

int
target_save_png(const struct target *target, const char *path)
{
	int width = target->shown.width, height = target->shown.height;
	png_image image = { .version = PNG_IMAGE_VERSION,
			    .width = (png_uint_32)width,
			    .height = (png_uint_32)height,
			    .format = PNG_FORMAT_RGBA,
			    .flags = PNG_IMAGE_FLAG_FAST };
	autofree uint8_t *pixels = calloc((size_t)width * (size_t)height, 4);

	if (!pixels) {
		log_error("cannot write %s: %s", path, strerror(ENOMEM));
		return -ENOMEM;
	}
	glBindFramebuffer(GL_FRAMEBUFFER, target->resolved);
	glReadPixels(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
	/* A screen would ignore alpha too. */
	for (size_t i = 0; i < (size_t)width * (size_t)height; i++)
		pixels[4 * i + 3] = UINT8_MAX;
	/* GL's rows go upward. */
	if (png_image_write_to_file(&image, path, 0, pixels, -4 * width, NULL))
		return 0;
	log_error("cannot write %s: %s", path, image.message);
	return -EIO;
}
