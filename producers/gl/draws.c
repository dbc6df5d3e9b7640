/* The GL calls that draw, of which the first begins a frame. */
#define GL_GLEXT_PROTOTYPES /* so that the compiler checks the table */
#include <GL/gl.h>

#include "producers/gl/frames.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types and lists. */
#define COUNT(...) COUNT_(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define COUNT_(a, b, c, d, e, f, g, h, i, j, k, l, count, ...) count
#define JOIN(a, b) JOIN_(a, b)
#define JOIN_(a, b) a##b

/* Applies `make` to each type, and a name for it. */
#define EACH(make, ...) (JOIN(EACH_, COUNT(__VA_ARGS__))(make, __VA_ARGS__))
#define EACH_1(make, type) make(type, a)
#define EACH_2(make, type, ...) make(type, b), EACH_1(make, __VA_ARGS__)
#define EACH_3(make, type, ...) make(type, c), EACH_2(make, __VA_ARGS__)
#define EACH_4(make, type, ...) make(type, d), EACH_3(make, __VA_ARGS__)
#define EACH_5(make, type, ...) make(type, e), EACH_4(make, __VA_ARGS__)
#define EACH_6(make, type, ...) make(type, f), EACH_5(make, __VA_ARGS__)
#define EACH_7(make, type, ...) make(type, g), EACH_6(make, __VA_ARGS__)
#define EACH_8(make, type, ...) make(type, h), EACH_7(make, __VA_ARGS__)
#define EACH_9(make, type, ...) make(type, i), EACH_8(make, __VA_ARGS__)
#define EACH_10(make, type, ...) make(type, j), EACH_9(make, __VA_ARGS__)
#define EACH_11(make, type, ...) make(type, k), EACH_10(make, __VA_ARGS__)
#define EACH_12(make, type, ...) make(type, l), EACH_11(make, __VA_ARGS__)
#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name

#define DRAW(name, ...) DRAW_(name, EACH(PARAMETER, __VA_ARGS__), EACH(ARGUMENT, __VA_ARGS__))
#define DRAW_(name, parameters, arguments) \
	WRAP(void, name, parameters, arguments) { \
		const struct drawing drawing = before_drawing(); \
		real arguments; \
		after_drawing(drawing); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* The same under the names that extensions gave it. */
#define DRAW_EXT(name, ...) DRAW(name, __VA_ARGS__) DRAW(name##EXT, __VA_ARGS__)
#define DRAW_ARB(name, ...) DRAW(name, __VA_ARGS__) DRAW(name##ARB, __VA_ARGS__)
#define DRAW_EXT_AMD(name, ...) DRAW_EXT(name, __VA_ARGS__) DRAW(name##AMD, __VA_ARGS__)
#define DRAW_EXT_OES(name, ...) DRAW_EXT(name, __VA_ARGS__) DRAW(name##OES, __VA_ARGS__)
#define DRAW_EXT_NV(name, ...) DRAW_EXT(name, __VA_ARGS__) DRAW(name##NV, __VA_ARGS__)
#define DRAW_EXT_NV_ANGLE(name, ...) DRAW_EXT_NV(name, __VA_ARGS__) DRAW(name##ANGLE, __VA_ARGS__)
#define DRAW_ALL(name, ...) DRAW_EXT_NV_ANGLE(name, __VA_ARGS__) DRAW(name##ARB, __VA_ARGS__)

/* GLenum and GLbitfield are a GLuint, and GLsizei and GLfixed a GLint. */
#define U GLuint
#define I GLint
#define F GLfloat
#define OFFSET GLintptr
#define DATA const void *
#define INTS const GLint *
#define LISTS const void *const *

DRAW(glClear, U)
DRAW(glClearBufferfi, U, I, F, I)
DRAW(glClearBufferfv, U, I, const F *)
DRAW(glClearBufferiv, U, I, INTS)
DRAW(glClearBufferuiv, U, I, const U *)
DRAW(glClearNamedFramebufferfi, U, U, I, F, I)
DRAW(glClearNamedFramebufferfv, U, U, I, const F *)
DRAW(glClearNamedFramebufferiv, U, U, I, INTS)
DRAW(glClearNamedFramebufferuiv, U, U, I, const U *)
DRAW_EXT(glClearTexImage, U, I, U, U, DATA)
DRAW_EXT(glClearTexSubImage, U, I, I, I, I, I, I, I, U, U, DATA)

DRAW_EXT(glDrawArrays, U, I, I)
DRAW(glDrawArraysIndirect, U, DATA)
DRAW_ALL(glDrawArraysInstanced, U, I, I, I)
DRAW_EXT(glDrawArraysInstancedBaseInstance, U, I, I, I, U)
DRAW(glDrawElements, U, I, U, DATA)
DRAW_EXT_OES(glDrawElementsBaseVertex, U, I, U, DATA, I)
DRAW(glDrawElementsIndirect, U, U, DATA)
DRAW_ALL(glDrawElementsInstanced, U, I, U, DATA, I)
DRAW_EXT(glDrawElementsInstancedBaseInstance, U, I, U, DATA, I, U)
DRAW_EXT_OES(glDrawElementsInstancedBaseVertex, U, I, U, DATA, I, I)
DRAW_EXT(glDrawElementsInstancedBaseVertexBaseInstance, U, I, U, DATA, I, I, U)
DRAW_EXT(glDrawRangeElements, U, U, U, I, U, DATA)
DRAW_EXT_OES(glDrawRangeElementsBaseVertex, U, U, U, I, U, DATA, I)
DRAW_EXT_NV(glDrawTransformFeedback, U, U)
DRAW_EXT(glDrawTransformFeedbackInstanced, U, U, I)
DRAW(glDrawTransformFeedbackStream, U, U, U)
DRAW(glDrawTransformFeedbackStreamInstanced, U, U, U, I)
DRAW(glDrawMeshTasksNV, U, U)
DRAW(glDrawMeshTasksIndirectNV, OFFSET)

DRAW_EXT(glMultiDrawArrays, U, INTS, INTS, I)
DRAW_EXT_AMD(glMultiDrawArraysIndirect, U, DATA, I, I)
DRAW_ARB(glMultiDrawArraysIndirectCount, U, DATA, OFFSET, I, I)
DRAW_EXT(glMultiDrawElements, U, INTS, U, LISTS, I)
DRAW_EXT(glMultiDrawElementsBaseVertex, U, INTS, U, LISTS, I, INTS)
DRAW_EXT_AMD(glMultiDrawElementsIndirect, U, U, DATA, I, I)
DRAW_ARB(glMultiDrawElementsIndirectCount, U, U, DATA, OFFSET, I, I)
DRAW(glMultiDrawMeshTasksIndirectNV, OFFSET, I, I)
DRAW(glMultiDrawMeshTasksIndirectCountNV, OFFSET, OFFSET, I, I)

DRAW_EXT_NV_ANGLE(glBlitFramebuffer, I, I, I, I, I, I, I, I, U, U)
DRAW(glBlitNamedFramebuffer, U, U, I, I, I, I, I, I, I, I, U, U)
DRAW(glDispatchCompute, U, U, U)
DRAW(glDispatchComputeGroupSizeARB, U, U, U, U, U, U)
DRAW(glDispatchComputeIndirect, OFFSET)

DRAW(glAccum, U, F)
DRAW(glBitmap, I, I, F, F, F, F, const GLubyte *)
DRAW(glCallList, U)
DRAW(glCallLists, I, U, DATA)
DRAW(glCopyPixels, I, I, I, I, U)
DRAW(glDrawPixels, I, I, U, U, DATA)
DRAW(glDrawTexfOES, F, F, F, F, F)
DRAW(glDrawTexiOES, I, I, I, I, I)
DRAW(glDrawTexxOES, I, I, I, I, I)
DRAW(glEvalMesh1, U, I, I)
DRAW(glEvalMesh2, U, I, I, I, I)
DRAW(glRectd, GLdouble, GLdouble, GLdouble, GLdouble)
DRAW(glRectdv, const GLdouble *, const GLdouble *)
DRAW(glRectf, F, F, F, F)
DRAW(glRectfv, const F *, const F *)
DRAW(glRecti, I, I, I, I)
DRAW(glRectiv, INTS, INTS)
DRAW(glRects, GLshort, GLshort, GLshort, GLshort)
DRAW(glRectsv, const GLshort *, const GLshort *)
/* clang-format on */

static void
set_in_primitive(bool is_in_primitive)
{
	if (current_context && current_context->list_mode != GL_COMPILE)
		current_context->is_in_primitive = is_in_primitive;
}

WRAP(void, glBegin, (GLenum mode), (mode))
{
	const struct drawing drawing = before_drawing();

	real(mode);
	capture_wait_end(&drawing.wait_begin_ns);
	set_in_primitive(true);
}

WRAP(void, glEnd, (void), ())
{
	real();
	set_in_primitive(false);
	gpu_timer_after_draw(current_gpu_timer());
}

/* A list that is also carried out counts as one drawing call, since ours must stay out of it. */
WRAP(void, glNewList, (GLuint list, GLenum mode), (list, mode))
{
	bool is_valid = context_takes_calls(current_context) && list != 0 &&
			(mode == GL_COMPILE || mode == GL_COMPILE_AND_EXECUTE);

	if (is_valid && mode == GL_COMPILE_AND_EXECUTE)
		before_drawing();
	real(list, mode);
	if (is_valid)
		current_context->list_mode = mode;
}

WRAP(void, glEndList, (void), ())
{
	real();
	if (current_context && !current_context->is_in_primitive)
		current_context->list_mode = 0;
	gpu_timer_after_draw(current_gpu_timer());
}
