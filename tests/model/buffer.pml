/*
 * The protocol of ipc/shm.h, for spin: one thread adds a name, a second writes records and may be
 * killed at any point, and the daemon drains.
 *
 * Memory is as weak as C11 allows. A load may give any store that is not known to be overwritten,
 * and only an acquire that reads a release passes knowledge on. Each plain access asserts that the
 * one it conflicts with happens before it. -DRELAXED=X takes away one of the orderings below, and
 * each must make an assertion fail.
 */
#define HEAD_STORE 1
#define HEAD_LOAD 2
#define TAIL_STORE 3
#define TAIL_LOAD 4
#define USED_STORE 5
#define USED_LOAD 6
#define SITE_STORE 7
#define SITE_LOAD 8
#define RETIRED_STORE 9
#define RETIRED_LOAD 10
#define RETIRED_BEFORE_HEAD 11
#define HEAD_BEFORE_USED 12
#define DROPPED_STORE 13
#define DROPPED_LOAD 14
#define RETIRED_BEFORE_DROPPED 15
#define DROPPED_BEFORE_HEAD 16
#ifndef RELAXED
#define RELAXED 0
#endif

#define N_WORDS 2
#define N_RECORDS 3
/* The counts wrap, as those of 32 bits do, and start just short of it. */
#define WRAP 8
#define START 6
#define distance(from, to) ((to + WRAP - from) % WRAP)

#define NAMER 0
#define WRITER 1
#define DAEMON 2
#define N_THREADS 3

/* A vector clock: how many of each thread's accesses have happened before. */
typedef Clock { byte steps[N_THREADS] };
Clock known[N_THREADS];

/* Each atomic has one writer, so its stores are in one order. The first is its initial value. */
typedef Store { byte value; byte step; Clock released };
typedef Atomic { Store stores[N_RECORDS + 1]; byte last; byte seen };
Atomic head, tail, used, site, retired, dropped;

typedef Plain { byte value; byte written; byte read };
Plain words[N_WORDS], name;

byte n_published, n_dropped, n_taken;
byte n_before_drop[N_RECORDS + 1]; /* how many records were published before the Nth drop */
bool is_dead;

#define later(a, b, thread) (a.steps[thread] > b.steps[thread] -> a.steps[thread] : b.steps[thread])

inline learn(to, from, ordering) {
	if
	:: RELAXED != ordering ->
		to.steps[NAMER] = later(to, from, NAMER);
		to.steps[WRITER] = later(to, from, WRITER);
		to.steps[DAEMON] = later(to, from, DAEMON);
	:: else;
	fi;
}

inline store(me, it, new_value, ordering) {
	d_step {
		known[me].steps[me]++;
		it.last++;
		it.stores[it.last].value = new_value;
		it.stores[it.last].step = known[me].steps[me];
		learn(it.stores[it.last].released, known[me], ordering);
	}
}

inline load(me, it, owner, result, ordering) {
	atomic {
		do
		:: it.seen < it.last -> it.seen++;
		:: it.seen == it.last -> break;
		:: it.seen < it.last && it.stores[it.seen + 1].step > known[me].steps[owner] -> break;
		od;
		result = it.stores[it.seen].value;
		learn(known[me], it.stores[it.seen].released, ordering);
	}
}

inline write(me, it, new_value) {
	d_step {
		assert(it.read <= known[me].steps[DAEMON]);
		known[me].steps[me]++;
		it.written = known[me].steps[me];
		it.value = new_value;
	}
}

inline copy(it, owner, result) {
	d_step {
		assert(it.written <= known[DAEMON].steps[owner]);
		known[DAEMON].steps[DAEMON]++;
		it.read = known[DAEMON].steps[DAEMON];
		result = it.value;
	}
}

/* names_add_site() */
proctype namer() {
	write(NAMER, name, 1);
	store(NAMER, used, 1, USED_STORE);
	store(NAMER, site, 1, SITE_STORE);
}

/* Every word of a record says which it is, how long, and whether it has the new name. */
#define record_word(number, length, has_name) (number * 8 + length * 2 + has_name)
#define number_of(word) (word / 8)
#define length_of(word) (word % 8 / 2)
#define has_name_of(word) (word % 2)

/* write_inside(), drop() and writer_retire() */
proctype writer() {
	byte own_head = START, tail_seen = START, length, has_name, i;

	{
		do
		:: n_published + n_dropped == N_RECORDS -> break;
		:: else ->
			select(length : 1 .. N_WORDS);
			load(WRITER, site, NAMER, has_name, SITE_LOAD);
			if
			:: distance(tail_seen, own_head) + length > N_WORDS ->
				load(WRITER, tail, DAEMON, tail_seen, TAIL_LOAD);
			:: else;
			fi;
			if
			:: distance(tail_seen, own_head) + length > N_WORDS ->
				atomic {
					store(WRITER, dropped, n_dropped + 1, DROPPED_STORE);
					n_dropped++;
					n_before_drop[n_dropped] = n_published;
				}
			:: else ->
				for (i : 1 .. length) {
					write(WRITER, words[own_head % N_WORDS],
					      record_word(n_published, length, has_name));
					own_head = (own_head + 1) % WRAP;
				}
				atomic { store(WRITER, head, own_head, HEAD_STORE); n_published++; }
			fi;
		od;
		store(WRITER, retired, 1, RETIRED_STORE);
	} unless { is_dead }
}

proctype killer() {
	is_dead = true;
}

#define load_retired() load(DAEMON, retired, WRITER, is_retired, RETIRED_LOAD)
#define load_dropped() load(DAEMON, dropped, WRITER, dropped_seen, DROPPED_LOAD)
#define load_head() load(DAEMON, head, WRITER, head_seen, HEAD_LOAD)

/* read_goal() and drain() in daemon/thread_buffer.c */
proctype daemon() {
	byte own_tail = START, head_seen, dropped_seen, n_names, first, word, i;
	bool is_retired, has_hung_up;

	do
	:: is_retired || has_hung_up -> break;
	:: else ->
		/* The socket closes after the process has gone, which orders all that it did. */
		d_step {
			has_hung_up = is_dead;
			known[DAEMON].steps[WRITER] =
				(is_dead -> known[WRITER].steps[WRITER] : known[DAEMON].steps[WRITER]);
		}
#if RELAXED == HEAD_BEFORE_USED
		load(DAEMON, used, NAMER, i, USED_LOAD);
#endif
#if RELAXED == RETIRED_BEFORE_DROPPED
		load_dropped(); load_retired(); load_head();
#elif RELAXED == DROPPED_BEFORE_HEAD
		load_retired(); load_head(); load_dropped();
#elif RELAXED == RETIRED_BEFORE_HEAD
		load_dropped(); load_head(); load_retired();
#else
		load_retired(); load_dropped(); load_head();
#endif
#if RELAXED != HEAD_BEFORE_USED
		load(DAEMON, used, NAMER, i, USED_LOAD);
#endif
		if
		:: i > n_names -> copy(name, NAMER, n_names);
		:: else;
		fi;
		assert(distance(own_tail, head_seen) <= N_WORDS);
		do
		:: own_tail == head_seen -> break;
		:: else ->
			copy(words[own_tail % N_WORDS], WRITER, first);
			/* In order, once, whole, and with its name. */
			assert(number_of(first) == n_taken);
			assert(length_of(first) <= distance(own_tail, head_seen));
			assert(has_name_of(first) <= n_names);
			for (i : 1 .. length_of(first) - 1) {
				copy(words[(own_tail + i) % N_WORDS], WRITER, word);
				assert(word == first);
			}
			own_tail = (own_tail + length_of(first)) % WRAP;
			n_taken++;
			store(DAEMON, tail, own_tail, TAIL_STORE);
		od;
		/* A loss is noted here, which must be after the records that came before it. */
		assert(n_taken >= n_before_drop[dropped_seen]);
		/* The next turn reads these anew, and spin has fewer states to tell apart. */
		d_step { head_seen = 0; first = 0; word = 0; i = 0; }
	od;
	/* The buffer is unmapped now, so nothing may be left in it, or uncounted. */
	assert(n_taken == n_published);
	assert(dropped_seen == n_dropped);
}

init {
	atomic {
		head.stores[0].value = START;
		tail.stores[0].value = START;
		run namer();
		run writer();
		run killer();
		run daemon();
	}
}
