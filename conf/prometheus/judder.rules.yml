# Recording and alerting rules for judder's metrics; see fleet.md.
# The windows are long enough for devices that push every few minutes.
# Estimates (timing="submit") are never mixed with presented times.
groups:
  - name: judder-recording
    rules:
      - record: release_model_app_timing:judder_frames:rate30m
        expr: |
          sum by (release, model, app, timing) (
            rate(judder_frames_drawn_total[30m]) + rate(judder_frames_dropped_total[30m]))

      - record: release_model_app_timing_cause:judder_frames_missed:rate30m
        expr: sum by (release, model, app, timing, cause) (rate(judder_frames_missed_total[30m]))

      - record: release_model_app_timing:judder_frames_missed_per_frames:ratio_rate30m
        expr: |
          sum without (cause) (release_model_app_timing_cause:judder_frames_missed:rate30m)
            / (release_model_app_timing:judder_frames:rate30m > 0)

      - record: release_model_app_timing_le:judder_frame_time_seconds_bucket:rate30m
        expr: |
          sum by (release, model, app, timing, le) (rate(judder_frame_time_seconds_bucket[30m]))

      - record: release_model_app_timing:judder_frame_time_seconds:p99_rate30m
        expr: |
          histogram_quantile(
            0.99, release_model_app_timing_le:judder_frame_time_seconds_bucket:rate30m) >= 0

  - name: judder-frames
    rules:
      # Under 5 frames a second, a share of misses says little.
      - alert: JudderManyMissedFrames
        expr: |
          release_model_app_timing:judder_frames_missed_per_frames:ratio_rate30m > 0.05
            and release_model_app_timing:judder_frames:rate30m > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.app }} misses {{ $value | humanizePercentage }} of its frames in release
            {{ $labels.release }} on {{ $labels.model }}

      - alert: JudderReleaseMissesMore
        expr: |
          (release_model_app_timing:judder_frames_missed_per_frames:ratio_rate30m > 0.005
            and release_model_app_timing:judder_frames:rate30m > 5)
          > on (model, app, timing) group_left
          2 * min without (release) (
            release_model_app_timing:judder_frames_missed_per_frames:ratio_rate30m
              and release_model_app_timing:judder_frames:rate30m > 5)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.app }} misses over twice as many frames in release {{ $labels.release }} as
            in another, on {{ $labels.model }}

      - alert: JudderGpuThrottled
        expr: rate(judder_gpu_throttle_reason_seconds_total{reason="thermal"}[30m]) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            Heat throttles {{ $labels.gpu }} on {{ $labels.instance }} for
            {{ $value | humanizePercentage }} of the time

  - name: judder-health
    rules:
      - alert: JudderDaemonDown
        expr: last_over_time(judder_up[15m]) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: judderd does not answer on {{ $labels.instance }}

      - alert: JudderFramesUnjudged
        expr: |
          sum without (reason) (rate(judder_frames_unjudged_total[30m])) > 1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: Frames on {{ $labels.instance }} are missing from the metrics

      - alert: JudderSeriesOverflow
        expr: sum without (timing) (rate(judder_frames_drawn_total{overflow="true"}[30m])) > 0
        labels:
          severity: info
        annotations:
          summary: >-
            Apps on {{ $labels.instance }} use too many names of surfaces or states; use fewer, or
            raise max_series

      - alert: JudderSnapshotsFail
        expr: increase(judder_snapshots_failed_total[1h]) > 0
        labels:
          severity: info
        annotations:
          summary: judderd could not save a snapshot on {{ $labels.instance }}

      - alert: JudderUplinkLosesMetrics
        expr: |
          increase(judder_uplink_refused_total{queue="remote_write"}[1h])
            + increase(judder_uplink_dropped_total{queue="remote_write"}[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            Metrics of {{ $labels.instance }} were lost; check the server's out-of-order window and
            the size of the spool

      - alert: JudderUploadsFail
        expr: |
          increase(judder_uplink_errors_total{queue="upload"}[3h]) > 0
            and increase(judder_uplink_sent_total[3h]) == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Snapshots do not leave {{ $labels.instance }}; judder status there says why
