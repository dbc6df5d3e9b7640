/* What listeners hear of frames. */
#include "tests/unit/live_rig.h"

static struct heard {
	struct live_listener listener;
	size_t n_frames, n_late, n_slots, n_ends, n_new_states;
	char late_state[64];
} heard;

static void
take_frame(struct live_listener *listener, const struct heard_surface *surface,
	   const struct heard_frame *frame)
{
	assert_string_equal(surface->app, "nav");
	assert_string_equal(surface->name, "map");
	assert_true(surface->pid == 7 && surface->uid == 1000);
	heard.n_slots += !*surface->slot;
	*surface->slot = &heard;
	heard.n_frames++;
	heard.n_new_states += frame->has_new_state;
	if (frame->frame->outcome == FRAME_DELAYED) {
		assert_non_null(frame->evidence);
		heard.n_late++;
		text_copy(heard.late_state, sizeof(heard.late_state), frame->state);
	}
}

static void
end_surface(struct live_listener *listener, const struct heard_surface *surface)
{
	assert_ptr_equal(*surface->slot, &heard);
	heard.n_ends++;
}

static void
listen_to_frames(void)
{
	heard = (struct heard){ .listener = { .take_frame = take_frame,
					      .end_surface = end_surface } };
	live_add_listener(&rig.daemon, &heard.listener);
}

static void
replace_surface(void)
{
	rig.surface_id++;
	rig.frame = 0;
}

static void
test_the_last_frames_are_heard_when_the_app_goes(void **state)
{
	listen_to_frames();
	draw(20, 5, 5);
	draw(1, 5, 95);
	begin();
	submit_after(5);
	live_forget_producer(&rig.producer);
	assert_int_equal(heard.n_frames, 22);
	assert_int_equal(heard.n_late, 1);
	assert_int_equal(heard.n_ends, 1);
}

static void
test_frames_are_watched_only_while_someone_listens(void **state)
{
	draw(20, 5, 5);
	listen_to_frames();
	draw(30, 5, 5);
	look_after(400);
	assert_int_equal(heard.n_frames, 30);
	live_remove_listener(&rig.daemon, &heard.listener);
	assert_int_equal(heard.n_ends, 1);
	assert_false(live_wants_frames(&rig.daemon));
	assert_null(rig.daemon.live->surfaces);
}

/* As while a window's corner is dragged. */
static void
test_a_surface_continues_the_one_that_it_replaces(void **state)
{
	listen_to_frames();
	for (int i = 0; i < 100; i++) {
		replace_surface();
		draw(2, 5, 5);
	}
	assert_int_equal(heard.n_ends, 0);
	live_forget_producer(&rig.producer);
	assert_int_equal(heard.n_frames, 200);
	assert_int_equal(heard.n_slots, 1);
	assert_int_equal(heard.n_ends, 1);
}

static void
test_windows_of_one_name_stay_apart_and_those_without_room_are_counted(void **state)
{
	listen_to_frames();
	for (uint64_t frame = 1; frame <= 10; frame++) {
		for (rig.surface_id = 0; rig.surface_id < 20; rig.surface_id++) {
			rig.frame = frame - 1;
			begin();
			submit_after(1);
		}
		look_after(0);
	}
	live_forget_producer(&rig.producer);
	assert_int_equal(heard.n_frames, 160);
	assert_int_equal(heard.n_ends, 16);
	assert_int_equal(live_unjudged_frames(&rig.daemon).without_room, 40);
}

static void
draw_in_each(struct producer *producers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (live_surface_get(&producers[i], 0, "map", (int64_t)rig.now_ns))
			live_surface_add(producers[i].surfaces,
					 &(struct frame_fact){ .type = FACT_BEGIN,
							       .frame = rig.now_ns,
							       .at_ns = (int64_t)rig.now_ns });
		live_look(&producers[i], rig.now_ns);
	}
}

static void
test_at_a_users_limit_only_a_resting_or_departed_surface_makes_room(void **state)
{
	struct producer apps[68];

	for (size_t i = 0; i < ARRAY_SIZE(apps); i++)
		apps[i] = (struct producer){ .daemon = &rig.daemon, .identity.uid = i == 67 };
	draw_in_each(apps, 68);
	assert_null(apps[64].surfaces);
	assert_non_null(apps[67].surfaces);
	/* The oldest goes on, and the second rests. */
	rig.now_ns += 2000 * MS;
	draw_in_each(apps, 1);
	draw_in_each(apps + 2, 64);
	assert_null(apps[1].surfaces);
	assert_non_null(apps[64].surfaces);
	assert_null(apps[65].surfaces);
	live_forget_producer(&apps[10]);
	draw_in_each(apps + 65, 2);
	assert_non_null(apps[65].surfaces);
	assert_null(apps[66].surfaces);
	for (size_t i = 0; i < ARRAY_SIZE(apps); i++)
		live_forget_producer(&apps[i]);
}

static void
test_lost_frames_are_counted_and_cancelled_ones_are_not(void **state)
{
	listen_to_frames();
	draw(20, 5, 5);
	begin();
	cancel(rig.frame);
	rig.frame += 50;
	live_note_loss(&rig.producer);
	draw(30, 5, 5);
	look_after(400);
	assert_int_equal(heard.n_frames, 50);
	assert_int_equal(live_unjudged_frames(&rig.daemon).lost, 50);
}

static void
set_state(const char *label, uint64_t at_ns)
{
	live_take_record(&rig.thread,
			 &(struct record){ .type = RECORD_STATE, .ts_ns = at_ns, .name = label },
			 0);
}

static void
test_a_frame_has_the_state_of_its_begin(void **state)
{
	listen_to_frames();
	text_copy(rig.producer.state, sizeof(rig.producer.state), "starting");
	set_state("idle", rig.now_ns + 310 * MS);
	set_state("zoom", rig.now_ns + 302 * MS);
	draw(20, 5, 5);
	draw(1, 5, 95);
	draw(1, 5, 95);
	look_after(400);
	assert_string_equal(heard.late_state, "zoom");
	draw(20, 5, 5);
	look_after(400);
	assert_int_equal(heard.n_new_states, 3);

	for (int i = 0; i < 1000; i++)
		set_state(i % 2 ? "odd" : "even", rig.now_ns++);
	draw(5, 5, 5);
	draw(1, 5, 95);
	look_after(400);
	assert_string_equal(heard.late_state, "odd");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(test_the_last_frames_are_heard_when_the_app_goes),
		LIVE_TEST(test_frames_are_watched_only_while_someone_listens),
		LIVE_TEST(test_a_surface_continues_the_one_that_it_replaces),
		LIVE_TEST(test_windows_of_one_name_stay_apart_and_those_without_room_are_counted),
		LIVE_TEST(test_at_a_users_limit_only_a_resting_or_departed_surface_makes_room),
		LIVE_TEST(test_lost_frames_are_counted_and_cancelled_ones_are_not),
		LIVE_TEST(test_a_frame_has_the_state_of_its_begin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
