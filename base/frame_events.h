/* Names that judder's own events have in a trace. docs/reference/trace-format.md lists them all. */
#pragma once

#define CATEGORY_FRAME "frame"
#define CATEGORY_FRAME_ACQUIRE "frame.acquire"
#define CATEGORY_FRAME_GPU "frame.gpu"
#define CATEGORY_FRAME_SUBMIT "frame.submit"
#define CATEGORY_FRAME_SWAP "frame.swap"
#define CATEGORY_VBLANK "vblank"
#define CATEGORY_KERNEL_FENCE "kernel.fence"
#define CATEGORY_KERNEL_JOB "kernel.job"
#define CATEGORY_KERNEL_VBLANK "kernel.vblank"
#define CATEGORY_JUDDER "judder"
#define CATEGORY_JUDDER_WORK "judder.work"
#define CATEGORY_STATE "judder.state"

#define ARG_API "api"
#define ARG_CONTINUOUS "continuous"
#define ARG_CUT "judder_cut"
#define ARG_DISPLAY_SOURCE "display_source"
#define ARG_DRIVER_WAIT "driver_wait_ns"
#define ARG_GPU_SOURCE "gpu_source"
#define ARG_INCIDENT_APP "app"
#define ARG_INCIDENT_CAUSE "cause"
#define ARG_INCIDENT_DETAIL "detail"
#define ARG_INCIDENT_EXPLANATION "explanation"
#define ARG_INCIDENT_KIND "kind"
#define ARG_INCIDENT_NOTE "note"
#define ARG_INCIDENT_TRIGGER "trigger"
#define ARG_LEAD "lead_ns"
#define ARG_PRIOR_CPU "prior_cpu_ns"
#define ARG_PRIOR_RUN_QUEUE "prior_run_queue_ns"
#define ARG_RESTORED "judder_restored"
#define ARG_RUN_QUEUE "run_queue_ns"
#define ARG_TOO_LATE "too_late"
#define ARG_UNCERTAIN "judder_uncertain"
#define ARG_UNFINISHED "unfinished"

/* The shim's and the layer's GPU interval around all that was handed over at once. */
#define GPU_WHOLE_SUBMIT "submit"

/* What is reported about a frame once this many later ones have begun is too late to count. */
#define FRAME_WINDOW 256
