/* Ten frames through SDL, which opens the GL libraries itself. With an argument, of OpenGL ES. */
#include <GL/gl.h>
#include <SDL2/SDL.h>

#include "tests/integration/programs/require.h"

int
main(int argc, char **argv)
{
	__typeof__(&glClear) clear;
	SDL_GLContext context;
	SDL_Window *window;

	REQUIRE(SDL_Init(SDL_INIT_VIDEO) == 0);
	if (argc > 1)
		SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK, SDL_GL_CONTEXT_PROFILE_ES);
	window = SDL_CreateWindow("gl_sdl", 0, 0, 32, 32, SDL_WINDOW_OPENGL);
	context = window ? SDL_GL_CreateContext(window) : NULL;
	if (!context)
		errx(1, "%s", SDL_GetError());
	clear = (__typeof__(clear))SDL_GL_GetProcAddress("glClear");
	for (int i = 0; i < 10; i++) {
		SDL_PumpEvents();
		clear(GL_COLOR_BUFFER_BIT);
		SDL_Delay(1);
		SDL_GL_SwapWindow(window);
	}
	SDL_GL_DeleteContext(context);
	SDL_DestroyWindow(window);
	SDL_Quit();
	return 0;
}
