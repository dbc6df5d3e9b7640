/*
 * wayland-scanner's tables. They point to core interfaces, which we cannot link to; libwayland
 * compares an argument's interface by its name, so a name is all that these need.
 */
#define wl_output_interface output_by_name
#define wl_surface_interface surface_by_name

#include "producers/display/presentation-time-tables.h"
#include "producers/display/xdg-output-tables.h"

const struct wl_interface output_by_name = { .name = "wl_output" };
const struct wl_interface surface_by_name = { .name = "wl_surface" };
