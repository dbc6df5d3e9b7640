/* The log as journal entries with fields. docs/reference/service.md lists them. */
#pragma once

#define MESSAGE_ID_SNAPSHOT_SAVED "56fb2071d1c3497eb8fa6cacde93a930"
#define MESSAGE_ID_RECOVERY "834da226fba84175bd9090db849d3a35"
#define MESSAGE_ID_RELOAD_FAILED "14932f918d5947f19347aeaa2ec271ef"

/* Before any thread starts. Does nothing unless stderr is the journal. */
void journal_take_over_log(void);
