# For `promtool test rules`. Each app draws 3,600 frames a minute.
rule_files:
  - ../../conf/prometheus/judder.rules.yml
evaluation_interval: 5m
group_eval_order: [judder-recording, judder-frames, judder-health]

tests:
  - name: a release that misses three times as many frames, on one model
    interval: 1m
    input_series:
      - {series: 'judder_frames_drawn_total{instance="a",release="1.4",model="k7",app="map"}', values: 0+3600x100}
      - {series: 'judder_frames_dropped_total{instance="a",release="1.4",model="k7",app="map"}', values: 0+0x100}
      - {series: 'judder_frames_missed_total{instance="a",release="1.4",model="k7",app="map",cause="gpu"}', values: 0+75x100}
      - {series: 'judder_frames_drawn_total{instance="b",release="1.5",model="k7",app="map"}', values: 0+3540x100}
      - {series: 'judder_frames_dropped_total{instance="b",release="1.5",model="k7",app="map"}', values: 0+60x100}
      - {series: 'judder_frames_missed_total{instance="b",release="1.5",model="k7",app="map",cause="gpu"}', values: 0+165x100}
      - {series: 'judder_frames_missed_total{instance="b",release="1.5",model="k7",app="map",cause="app_cpu"}', values: 0+60x100}
      # Slower hardware is no regression.
      - {series: 'judder_frames_drawn_total{instance="c",release="1.5",model="k5",app="map"}', values: 0+3600x100}
      - {series: 'judder_frames_dropped_total{instance="c",release="1.5",model="k5",app="map"}', values: 0+0x100}
      - {series: 'judder_frames_missed_total{instance="c",release="1.5",model="k5",app="map",cause="gpu"}', values: 0+170x100}
      # Nor is a release that has hardly drawn, whether it missed all or nothing.
      - {series: 'judder_frames_drawn_total{instance="d",release="1.6",model="k5",app="map"}', values: 0+1x100}
      - {series: 'judder_frames_dropped_total{instance="d",release="1.6",model="k5",app="map"}', values: 0+0x100}
      - {series: 'judder_frames_missed_total{instance="d",release="1.6",model="k5",app="map",cause="gpu"}', values: 0+0x100}
      - {series: 'judder_frames_drawn_total{instance="e",release="1.7",model="k5",app="map"}', values: 0+1x100}
      - {series: 'judder_frames_dropped_total{instance="e",release="1.7",model="k5",app="map"}', values: 0+0x100}
      - {series: 'judder_frames_missed_total{instance="e",release="1.7",model="k5",app="map",cause="gpu"}', values: 0+1x100}
    promql_expr_test:
      - expr: round(10000 * release_model_app_timing:judder_frames_missed_per_frames:ratio_rate30m{model="k7"})
        eval_time: 60m
        exp_samples:
          - {labels: '{release="1.4",model="k7",app="map"}', value: 208}
          - {labels: '{release="1.5",model="k7",app="map"}', value: 625}
    alert_rule_test:
      - alertname: JudderReleaseMissesMore
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, release: "1.5", model: k7, app: map}
            exp_annotations:
              summary: map misses over twice as many frames in release 1.5 as in another, on k7
      - alertname: JudderManyMissedFrames
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, release: "1.5", model: k7, app: map}
            exp_annotations: {summary: map misses 6.25% of its frames in release 1.5 on k7}

  - name: histograms merge over devices, and an app that has gone has no percentile
    interval: 1m
    input_series:
      - {series: 'judder_frame_time_seconds_bucket{instance="a",app="map",le="0.025"}', values: 0+100x40}
      - {series: 'judder_frame_time_seconds_bucket{instance="a",app="map",le="0.035"}', values: 0+100x40}
      - {series: 'judder_frame_time_seconds_bucket{instance="a",app="map",le="+Inf"}', values: 0+100x40}
      - {series: 'judder_frame_time_seconds_bucket{instance="b",app="map",le="0.025"}', values: 0+96x40}
      - {series: 'judder_frame_time_seconds_bucket{instance="b",app="map",le="0.035"}', values: 0+100x40}
      - {series: 'judder_frame_time_seconds_bucket{instance="b",app="map",le="+Inf"}', values: 0+100x40}
      - {series: 'judder_frame_time_seconds_bucket{instance="b",app="gone",le="0.025"}', values: 7+0x40}
      - {series: 'judder_frame_time_seconds_bucket{instance="b",app="gone",le="+Inf"}', values: 7+0x40}
    promql_expr_test:
      - expr: round(1000 * release_model_app_timing:judder_frame_time_seconds:p99_rate30m)
        eval_time: 40m
        exp_samples:
          - {labels: '{app="map"}', value: 30}

  - name: one device has every trouble, and another none
    interval: 1m
    input_series:
      - {series: 'judder_up{instance="bad"}', values: 1+0x10 0+0x50}
      - {series: 'judder_up{instance="good"}', values: 1+0x55 0+0x5}
      - {series: 'judder_gpu_throttle_reason_seconds_total{instance="bad",gpu="v3d",reason="thermal"}', values: 0+15x60}
      - {series: 'judder_gpu_throttle_reason_seconds_total{instance="good",gpu="v3d",reason="power"}', values: 0+60x60}
      - {series: 'judder_frames_unjudged_total{instance="bad",reason="events_dropped"}', values: 0+600x60}
      - {series: 'judder_frames_unjudged_total{instance="good",reason="events_dropped"}', values: 0+1x60}
      - {series: 'judder_frames_drawn_total{instance="bad",overflow="true",timing="submit"}', values: 0+1x60}
      - {series: 'judder_frames_drawn_total{instance="good",overflow="true",timing="submit"}', values: 9+0x60}
      - {series: 'judder_snapshots_failed_total{instance="bad"}', values: 0+0x30 1+0x30}
      - {series: 'judder_snapshots_failed_total{instance="good"}', values: 1+0x60}
      - {series: 'judder_uplink_refused_total{instance="bad",queue="remote_write"}', values: 0+0x60}
      - {series: 'judder_uplink_dropped_total{instance="bad",queue="remote_write"}', values: 0+0x30 1+0x30}
      - {series: 'judder_uplink_refused_total{instance="good",queue="upload"}', values: 0+0x60}
      - {series: 'judder_uplink_dropped_total{instance="good",queue="upload"}', values: 0+1x60}
      - {series: 'judder_uplink_errors_total{instance="bad",queue="upload"}', values: 0+1x60}
      - {series: 'judder_uplink_sent_total{instance="bad",queue="upload"}', values: 3+0x60}
      - {series: 'judder_uplink_errors_total{instance="good",queue="upload"}', values: 0+1x60}
      - {series: 'judder_uplink_sent_total{instance="good",queue="upload"}', values: 0+1x60}
    alert_rule_test:
      - alertname: JudderDaemonDown
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: judderd does not answer on bad}
      - alertname: JudderGpuThrottled
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, gpu: v3d, reason: thermal}
            exp_annotations: {summary: Heat throttles v3d on bad for 25% of the time}
      - alertname: JudderFramesUnjudged
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, instance: bad}
            exp_annotations: {summary: Frames on bad are missing from the metrics}
      - alertname: JudderSeriesOverflow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, instance: bad, overflow: "true"}
            exp_annotations:
              summary: Apps on bad use too many names of surfaces or states; use fewer, or raise max_series
      - alertname: JudderSnapshotsFail
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, instance: bad}
            exp_annotations: {summary: judderd could not save a snapshot on bad}
      - alertname: JudderUplinkLosesMetrics
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, queue: remote_write}
            exp_annotations:
              summary: Metrics of bad were lost; check the server's out-of-order window and the size of the spool
      - alertname: JudderUploadsFail
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, queue: upload}
            exp_annotations: {summary: Snapshots do not leave bad; judder status there says why}
