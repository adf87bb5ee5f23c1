groups:
  - name: streambayes
    rules:
      - alert: StreambayesDown
        expr: up{job=~"streambayes.*"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Worker {{ $labels.instance }} cannot be scraped."

      - alert: StreambayesStalled
        expr: |
          streambayes_stuck == 1
          or streambayes_ready == 0
          or (
            sum by (job, instance) (streambayes_lag_messages) > 0
            and on (job, instance) time() - streambayes_last_commit_timestamp_seconds > 60
          )
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "Worker {{ $labels.instance }} is making no progress."

      - alert: StreambayesLag
        expr: sum by (job) (streambayes_lag_messages) > 10000
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} is {{ $value | humanize }} messages behind."

      - alert: StreambayesAccuracyDrop
        expr: |
          (
            sum by (job) (rate(streambayes_correct_total[6h] offset 10m))
              / sum by (job) (rate(streambayes_scored_total[6h] offset 10m))
            - sum by (job) (rate(streambayes_correct_total[10m]))
              / sum by (job) (rate(streambayes_scored_total[10m]))
          ) > 0.1
          and sum by (job) (increase(streambayes_scored_total[10m])) >= 200
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Accuracy of {{ $labels.job }} is over 10 points below that of the past 6 hours."

      - alert: StreambayesDeadLetters
        expr: sum by (job) (increase(streambayes_dead_letters_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} is sending messages to its dead-letter topic."

      - alert: StreambayesLabelsStopped
        expr: |
          sum by (job) (increase(streambayes_labels_total[30m])) == 0
          and sum by (job) (increase(streambayes_events_total[30m])) > 0
          and sum by (job) (increase(streambayes_labels_total[7d])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} has had events but no labels for 30 minutes."
