/* Each adds one section to the report, and changes nothing. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "cli/doctor_report.h"

/* `config_path` is the running daemon's, or "" for the default. */
void doctor_check_daemon(struct doctor_report *report, char config_path[PATH_MAX]);
void doctor_check_installation(struct doctor_report *report, const char *config_path);
void doctor_check_kernel(struct doctor_report *report);
void doctor_check_sources(struct doctor_report *report);

/* The number, if it has no name. */
void doctor_name_user(uid_t uid, char name[DOCTOR_USER_SIZE]);
