#version 450

layout(push_constant) uniform Work { uint load; uint seed; };
layout(location = 0) out vec4 colour;

/* Each round needs the last one's result, so the time goes with the load. */
void main()
{
	uint state = uint(gl_FragCoord.x) + 4096u * uint(gl_FragCoord.y) + seed;

	for (uint i = 0u; i < load; i++)
		state = (state ^ state >> 15) * 2654435761u + i;
	colour = vec4(unpackUnorm4x8(state).rgb, 1);
}
