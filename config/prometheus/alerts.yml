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

      # The workers' own verdict counts labels, so it holds at any rate and for as long as the fall.
      # The other two compare times, and so need nothing that a restart could lose.
      - alert: StreambayesAccuracyDrop
        expr: |
          max by (job) (streambayes_problem{problem=~"accuracy_low|rare_class_missed"}) == 1
          or (
            sum by (job) (rate(streambayes_correct_total[6h] offset 10m))
              / sum by (job) (rate(streambayes_scored_total[6h] offset 10m))
            - sum by (job) (rate(streambayes_correct_total[10m]))
              / sum by (job) (rate(streambayes_scored_total[10m]))
          ) > 0.1
          and sum by (job) (increase(streambayes_scored_total[10m])) >= 200
          or count by (job) (
            sum by (job, class) (increase(streambayes_class_caught_total[1h])) + 10
            < 0.5 * sum by (job, class) (increase(streambayes_class_scored_total[1h]))
              * sum by (job, class) (rate(streambayes_class_caught_total[1d] offset 1h))
              / sum by (job, class) (rate(streambayes_class_scored_total[1d] offset 1h))
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The accuracy of {{ $labels.job }}, or its recall of a class, is far below the usual."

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

      - alert: StreambayesKafkaUnreachable
        expr: max by (job, instance) (streambayes_problem{problem="kafka_unreachable"}) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Worker {{ $labels.instance }} cannot reach Kafka."

      - alert: StreambayesWorkerLost
        expr: max by (job) (streambayes_problem{problem="worker_lost"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "A worker of {{ $labels.job }} has fallen silent, and none has replaced it."

      - alert: StreambayesNoUsableInput
        expr: max by (job, instance) (streambayes_problem{problem=~"no_usable_events|no_usable_labels"}) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Worker {{ $labels.instance }} turns most of its input into dead letters."

      - alert: StreambayesUnmatchedLabels
        expr: max by (job) (streambayes_problem{problem="labels_match_no_event"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The labels of {{ $labels.job }} have ids that match no event."

      - alert: StreambayesOneClass
        expr: max by (job) (streambayes_problem{problem="one_class_only"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} has heard of one class only. See join.default_label."

      - alert: StreambayesGuessing
        expr: max by (job) (streambayes_problem{problem="no_better_than_guessing"}) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The answers of {{ $labels.job }} are no better than guessing."
