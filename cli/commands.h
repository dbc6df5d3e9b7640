/* Each takes its own name as argv[0], and returns the exit status. */
#pragma once

int command_bench(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_convert(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_gpu(int argc, char **argv);
int command_incidents(int argc, char **argv);
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_run(int argc, char **argv);
int command_snapshot(int argc, char **argv);
int command_start(int argc, char **argv);
int command_status(int argc, char **argv);
int command_stop(int argc, char **argv);
int command_telemetry(int argc, char **argv);
int command_top(int argc, char **argv);
int command_trigger(int argc, char **argv);
