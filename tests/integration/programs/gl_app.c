/*
 * gl_app glx|egl STEP...: takes the steps in the table below, for the GL shim's tests.
 * Also built as a plugin, for run_plugin.
 */
#define GL_GLEXT_PROTOTYPES
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/integration/programs/gl_window.h"
#include "tests/integration/programs/require.h"

#define SWAPS 10
#define THREADS 4
#define CROWDED_NS (400 * NS_PER_MS)

static __thread struct window window, other_window;

static __typeof__(&glClear) gl_clear;
static __typeof__(&glXSwapBuffers) glx_swap;
static __typeof__(&eglSwapBuffers) egl_swap;

static void
use_window(struct window opened)
{
	other_window = window;
	window = opened;
}

static void
new_window(void)
{
	use_window(open_window(false));
}

static void
new_modern_window(void)
{
	use_window(open_window(true));
}

static void
new_pbuffer(void)
{
	use_window(open_pbuffer());
}

static void
bind(void)
{
	make_current(&window);
}

static void
switch_window(void)
{
	use_window(other_window);
	bind();
}

static void
release(void)
{
	make_current(NULL);
}

static void
release_thread(void)
{
	REQUIRE(eglReleaseThread());
}

static void
end_surface(void)
{
	destroy_surface(&window);
}

static void
end_context(void)
{
	destroy_context(&window);
}

static void
clear(void)
{
	(gl_clear ?: glClear)(GL_COLOR_BUFFER_BIT);
}

static void
swap(void)
{
	if (use_egl)
		REQUIRE((egl_swap ?: eglSwapBuffers)(egl_display, window.egl));
	else
		(glx_swap ?: glXSwapBuffers)(x_display, window.glx);
}

static void
frames(void)
{
	for (int i = 0; i < SWAPS; i++) {
		clear();
		swap();
	}
}

static void
plain(void)
{
	new_window();
	frames();
}

static void
triangle(void)
{
	glBegin(GL_TRIANGLES);
	glColor3f(1, 0, 0);
	glVertex2f(-1, -1);
	glColor3f(0, 1, 0);
	glVertex2f(0.5F, -1);
	glVertex2f(0, 0.7F);
	glEnd();
}

static void
record_list(GLenum mode)
{
	glNewList(1, mode);
	clear();
	triangle();
	glEndList();
}

static void
compile_list(void)
{
	record_list(GL_COMPILE);
}

static void
compile_and_execute_list(void)
{
	record_list(GL_COMPILE_AND_EXECUTE);
}

static void
call_list(void)
{
	glCallList(1);
}

static void
draw_instanced(void)
{
	static const GLfloat corners[] = { 1, 1, 0, 1, 1, 0, 1, -0.5F };
	static const GLubyte indices[] = { 0, 1, 2 };

	glEnableClientState(GL_VERTEX_ARRAY);
	glVertexPointer(2, GL_FLOAT, 0, corners);
	glDrawElementsInstancedBaseVertex(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, indices, 1, 1);
}

static void
blit(void)
{
	glBlitFramebufferEXT(8, 1, 18, 9, 2, 20, 14, 31, GL_COLOR_BUFFER_BIT, GL_NEAREST);
}

static void
make_error(void)
{
	glDrawArrays(GL_TRIANGLES, 0, -1);
}

static void
print_error(void)
{
	printf("error %#x\n", glGetError());
}

static void
print_pixels(void)
{
	GLubyte pixels[WINDOW_SIZE * WINDOW_SIZE * 4];

	glReadPixels(0, 0, WINDOW_SIZE, WINDOW_SIZE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
	printf("pixels ");
	for (size_t i = 0; i < sizeof(pixels); i++)
		printf("%02x", pixels[i]);
	printf("\n");
}

/* On the trace's clock, and clear of the events on either side. */
static void
print_time(void)
{
	usleep(100);
	printf("%llu\n", (unsigned long long)clock_ns(CLOCK_BOOTTIME));
	usleep(100);
}

static void
rest(void)
{
	usleep(300 * 1000);
}

static void *
spin(void *unused)
{
	uint64_t end_ns = monotonic_ns() + CROWDED_NS;

	while (monotonic_ns() < end_ns)
		continue;
	return NULL;
}

/* Never sleeps, and has only its share of one core. */
static void
work_in_crowd(void)
{
	cpu_set_t cores = { 0 };
	pthread_t rival;

	CPU_SET((size_t)sched_getcpu(), &cores);
	REQUIRE(sched_setaffinity(0, sizeof(cores), &cores) == 0);
	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&rival, NULL, spin, NULL) == 0 &&
			pthread_detach(rival) == 0);
	spin(NULL);
}

static void
close_connection(void)
{
	XCloseDisplay(x_display);
}

static void
wait_for_line(void)
{
	puts("waiting");
	REQUIRE(getchar() == '\n');
}

static void
use_proc_addresses(void)
{
	glx_swap = (__typeof__(glx_swap))glXGetProcAddress((const GLubyte *)"glXSwapBuffers");
	egl_swap = (__typeof__(egl_swap))eglGetProcAddress("eglSwapBuffers");
	gl_clear = (__typeof__(gl_clear))eglGetProcAddress("glClear");
	REQUIRE(glx_swap && egl_swap && gl_clear);
	REQUIRE(glXGetProcAddressARB((const GLubyte *)"glXSwapBuffers") ==
		(void (*)(void))glx_swap);
	REQUIRE(eglGetProcAddress("eglQueryString") == (void (*)(void))eglQueryString);
	REQUIRE(eglGetProcAddress("eglNoSuchFunction") == NULL);
}

static void
look_up(void *gl, void *glx, void *egl)
{
	gl_clear = (__typeof__(gl_clear))dlsym(gl, "glClear");
	glx_swap = (__typeof__(glx_swap))dlsym(glx, "glXSwapBuffers");
	egl_swap = (__typeof__(egl_swap))dlsym(egl, "eglSwapBuffers");
	REQUIRE(gl_clear && glx_swap && egl_swap && !dlerror());
}

/* These are other functions than libGL's. */
static void
use_handles(void)
{
	look_up(dlopen("libOpenGL.so.0", RTLD_LAZY), dlopen("libGLX.so.0", RTLD_LAZY),
		dlopen("libEGL.so.1", RTLD_LAZY));
}

static void
use_default(void)
{
	look_up(RTLD_DEFAULT, RTLD_DEFAULT, RTLD_DEFAULT);
}

static EGLBoolean
swap_with_damage(EGLDisplay display, EGLSurface surface)
{
	static const char *const names[] = { "eglSwapBuffersWithDamageKHR",
					     "eglSwapBuffersWithDamageEXT" };
	static unsigned n_swaps;
	EGLBoolean (*function)(EGLDisplay, EGLSurface, const EGLint *, EGLint) =
		(__typeof__(function))eglGetProcAddress(names[n_swaps++ % 2]);

	return function(display, surface, (const EGLint[]){ 0, 0, 8, 8 }, 1);
}

static void
use_damage(void)
{
	egl_swap = swap_with_damage;
}

/* It ends with its context current. */
static void *
draw_on_thread(void *unused)
{
	plain();
	return NULL;
}

static void
threads(void)
{
	pthread_t started[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&started[i], NULL, draw_on_thread, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(started[i], NULL);
}

static void
fork_and_exit(void)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		exit(0);
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* This swap makes no system call in EGL, so any change to errno would be the shim's. */
static void
fail_swap(void)
{
	errno = EDOM;
	REQUIRE(!eglSwapBuffers(egl_display, (EGLSurface)&egl_display));
	REQUIRE(errno == EDOM);
	REQUIRE(eglGetError() == EGL_BAD_SURFACE);
}

static void
fail_to_bind(void)
{
	REQUIRE(!eglMakeCurrent(egl_display, &window, &window, window.context));
	REQUIRE(eglGetError() == EGL_BAD_SURFACE);
}

/* So that no exit handler can have cancelled a frame. */
static void
vanish(void)
{
	_exit(0);
}

static void
take_step(const char *name)
{
	static const struct {
		const char *name;
		void (*take)(void);
	} steps[] = {
		{ "window", new_window },
		{ "modern-window", new_modern_window },
		{ "pbuffer", new_pbuffer },
		{ "bind", bind },
		{ "switch", switch_window },
		{ "release", release },
		{ "release-thread", release_thread },
		{ "end-surface", end_surface },
		{ "end-context", end_context },
		{ "end-display", close_display },
		{ "connect", connect_display },
		{ "clear", clear },
		{ "swap", swap },
		{ "frames", frames },
		{ "plain", plain },
		{ "triangle", triangle },
		{ "compile", compile_list },
		{ "compile-and-execute", compile_and_execute_list },
		{ "call-list", call_list },
		{ "instanced", draw_instanced },
		{ "blit", blit },
		{ "make-error", make_error },
		{ "error", print_error },
		{ "pixels", print_pixels },
		{ "time", print_time },
		{ "rest", rest },
		{ "crowd", work_in_crowd },
		{ "disconnect", close_connection },
		{ "wait", wait_for_line },
		{ "proc-address", use_proc_addresses },
		{ "handles", use_handles },
		{ "default", use_default },
		{ "damage", use_damage },
		{ "threads", threads },
		{ "fork", fork_and_exit },
		{ "fail-swap", fail_swap },
		{ "fail-to-bind", fail_to_bind },
		{ "vanish", vanish },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (strcmp(steps[i].name, name) == 0)
			return steps[i].take();
	errx(EXIT_USAGE, "unknown step %s", name);
}

EXPORT int
main(int argc, char **argv)
{
	REQUIRE(argc > 2 && XInitThreads());
	setlinebuf(stdout);
	use_egl = strcmp(argv[1], "egl") == 0;
	connect_display();
	for (int i = 2; i < argc; i++)
		take_step(argv[i]);
	return 0;
}
