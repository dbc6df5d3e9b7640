/* Names that judder's own events have in a trace. docs/trace-format.md lists them all. */
#pragma once

#define CATEGORY_FRAME "frame"
#define CATEGORY_FRAME_GPU "frame.gpu"
#define CATEGORY_FRAME_SWAP "frame.swap"
#define CATEGORY_VBLANK "vblank"
#define CATEGORY_JUDDER "judder"
#define CATEGORY_STATE "judder.state"

#define ARG_CONTINUOUS "continuous"
#define ARG_CUT "judder_cut"
#define ARG_RESTORED "judder_restored"
#define ARG_TOO_LATE "too_late"
#define ARG_UNCERTAIN "judder_uncertain"

/* What is reported about a frame once this many later ones have begun is too late to count. */
#define FRAME_WINDOW 256
