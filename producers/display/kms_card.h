/* What is known of the DRM cards that the app uses. The caller keeps calls from overlapping. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct gbm_bo;
struct gbm_device;

/* A handle is unique only on its card, but the app may use several descriptors for that. */
struct kms_buffer {
	dev_t card;
	uint32_t handle;
};

struct kms_output {
	char name[48]; /* empty if no connector shows the CRTC */
	uint64_t refresh_ns;
	bool has_variable_refresh;
};

enum kms_property {
	PROPERTY_OTHER,
	PROPERTY_FB_ID,
	PROPERTY_CRTC_ID,
	PROPERTY_OUT_FENCE_PTR,
	PROPERTY_VRR_ENABLED,
};

/* The only call that works without kms_find_libraries(). */
void kms_add_framebuffer(int fd, uint32_t id, uint32_t handle);

/* The app's libdrm and libgbm. */
bool kms_find_libraries(void);

/* Its handle is 0 if the framebuffer is not known. */
struct kms_buffer kms_buffer_of_framebuffer(int fd, uint32_t id);
dev_t kms_card_of_device(struct gbm_device *device);
uint32_t kms_handle_of(struct gbm_bo *buffer);

enum kms_property kms_property_kind(int fd, dev_t card, uint32_t id);
uint32_t kms_crtc_of_plane(int fd, uint32_t plane_id);

/* Never probes a connector. */
struct kms_output kms_read_output(int fd, dev_t card, uint32_t crtc_id);

/* 0 if it is not known. */
uint64_t kms_last_vblank_ns(int fd, uint32_t crtc_id);

/* In the child of a fork. */
void kms_forget_cards(void);
