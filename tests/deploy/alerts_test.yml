rule_files:
  - ../../config/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: a healthy worker that restarts raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="streambayes",instance="a"}', values: "1x30 0 1x30"}
      - {series: 'streambayes_stuck{job="streambayes",instance="a"}', values: "0x62"}
      - {series: 'streambayes_ready{job="streambayes",instance="a"}', values: "1x30 0 1x30"}
      - {series: 'streambayes_lag_messages{job="streambayes",instance="a",partition="0"}', values: "9x62"}
      - {series: 'streambayes_last_commit_timestamp_seconds{job="streambayes",instance="a"}', values: "0+60x62"}
      - {series: 'streambayes_events_total{job="streambayes",instance="a"}', values: "0+100x30 0+100x31"}
      - {series: 'streambayes_labels_total{job="streambayes",instance="a"}', values: "0+100x30 0+100x31"}
      - {series: 'streambayes_scored_total{job="streambayes",instance="a"}', values: "0+100x30 0+100x31"}
      - {series: 'streambayes_correct_total{job="streambayes",instance="a"}', values: "0+90x30 0+90x31"}
      - {series: 'streambayes_dead_letters_total{job="streambayes",instance="a"}', values: "3x30 0x31"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="streambayes",instance="a"}', values: "1 0x9"}
      - {series: 'up{job="another",instance="b"}', values: "0x10"}
    alert_rule_test:
      - eval_time: 5m
        alertname: StreambayesDown
        exp_alerts:
          - exp_labels: {severity: critical, job: streambayes, instance: a}
            exp_annotations: {summary: Worker a cannot be scraped.}

  - name: a stuck loop and lag without commits are stalls, and idling is not
    interval: 1m
    input_series:
      - {series: 'streambayes_stuck{job="j",instance="stuck"}', values: "0 1x9"}
      - {series: 'streambayes_lag_messages{job="j",instance="blocked",partition="0"}', values: "5x10"}
      - {series: 'streambayes_last_commit_timestamp_seconds{job="j",instance="blocked"}', values: "0x10"}
      - {series: 'streambayes_lag_messages{job="j",instance="idle",partition="1"}', values: "0x10"}
      - {series: 'streambayes_last_commit_timestamp_seconds{job="j",instance="idle"}', values: "0x10"}
    alert_rule_test:
      - eval_time: 8m
        alertname: StreambayesStalled
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: stuck}
            exp_annotations: {summary: Worker stuck is making no progress.}
          - exp_labels: {severity: critical, job: j, instance: blocked}
            exp_annotations: {summary: Worker blocked is making no progress.}

  - name: lag is summed over workers
    interval: 1m
    input_series:
      - {series: 'streambayes_lag_messages{job="j",instance="a",partition="0"}', values: "6000x20"}
      - {series: 'streambayes_lag_messages{job="j",instance="b",partition="1"}', values: "6000x20"}
    alert_rule_test:
      - {eval_time: 5m, alertname: StreambayesLag}
      - eval_time: 12m
        alertname: StreambayesLag
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: j is 12k messages behind.}

  - name: accuracy falls from 90% to 60%, which a trickle of labels cannot show
    interval: 1m
    input_series:
      - {series: 'streambayes_scored_total{job="j"}', values: "0+100x90"}
      - {series: 'streambayes_correct_total{job="j"}', values: "0+90x60 5460+60x29"}
      - {series: 'streambayes_scored_total{job="trickle"}', values: "0+1x90"}
      - {series: 'streambayes_correct_total{job="trickle"}', values: "0+1x60 60x29"}
    alert_rule_test:
      - {eval_time: 60m, alertname: StreambayesAccuracyDrop}
      - eval_time: 75m
        alertname: StreambayesAccuracyDrop
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "The accuracy of j, or its recall of a class, is far below the usual."}

  - name: the first dead letter
    interval: 1m
    input_series:
      - {series: 'streambayes_dead_letters_total{job="j"}', values: "0x5 1x30"}
    alert_rule_test:
      - eval_time: 7m
        alertname: StreambayesDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: j is sending messages to its dead-letter topic.}
      - {eval_time: 25m, alertname: StreambayesDeadLetters}

  - name: labels stop while events go on, unlike a group that never had any
    interval: 1m
    input_series:
      - {series: 'streambayes_events_total{job="j"}', values: "0+100x60"}
      - {series: 'streambayes_labels_total{job="j"}', values: "0+100x10 1000x49"}
      - {series: 'streambayes_events_total{job="frozen"}', values: "0+100x60"}
      - {series: 'streambayes_labels_total{job="frozen"}', values: "0x60"}
    alert_rule_test:
      - {eval_time: 30m, alertname: StreambayesLabelsStopped}
      - eval_time: 50m
        alertname: StreambayesLabelsStopped
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: j has had events but no labels for 30 minutes.}

  - name: a rare class stops being caught, and accuracy stays at 99%
    interval: 1m
    input_series:
      - {series: 'streambayes_scored_total{job="j"}', values: "0+200x300"}
      - {series: 'streambayes_correct_total{job="j"}', values: "0+200x200 40198+198x99"}
      - {series: 'streambayes_class_scored_total{job="j",class="fraud"}', values: "0+2x300"}
      - {series: 'streambayes_class_caught_total{job="j",class="fraud"}', values: "0+2x200 400x99"}
    alert_rule_test:
      - {eval_time: 200m, alertname: StreambayesAccuracyDrop}
      - eval_time: 260m
        alertname: StreambayesAccuracyDrop
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "The accuracy of j, or its recall of a class, is far below the usual."}

  - name: a worker says that its accuracy is low, hours after the fall
    interval: 1m
    input_series:
      - {series: 'streambayes_problem{job="j",instance="a",problem="accuracy_low"}', values: "1x600"}
    alert_rule_test:
      - eval_time: 9h
        alertname: StreambayesAccuracyDrop
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "The accuracy of j, or its recall of a class, is far below the usual."}

  - name: kafka unreachable, while it lasts
    interval: 1m
    input_series:
      - {series: 'streambayes_problem{job="j",instance="a",problem="kafka_unreachable"}', values: "0 1x14 0x5"}
    alert_rule_test:
      - eval_time: 14m
        alertname: StreambayesKafkaUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: a}
            exp_annotations: {summary: "Worker a cannot reach Kafka."}
      - {eval_time: 17m, alertname: StreambayesKafkaUnreachable}

  - name: worker lost, while it lasts
    interval: 1m
    input_series:
      - {series: 'streambayes_problem{job="j",instance="a",problem="worker_lost"}', values: "0 1x14 0x5"}
    alert_rule_test:
      - eval_time: 14m
        alertname: StreambayesWorkerLost
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "A worker of j has fallen silent, and none has replaced it."}
      - {eval_time: 17m, alertname: StreambayesWorkerLost}

  - name: no usable events, while it lasts
    interval: 1m
    input_series:
      - {series: 'streambayes_problem{job="j",instance="a",problem="no_usable_events"}', values: "0 1x14 0x5"}
    alert_rule_test:
      - eval_time: 14m
        alertname: StreambayesNoUsableInput
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: a}
            exp_annotations: {summary: "Worker a turns most of its input into dead letters."}
      - {eval_time: 17m, alertname: StreambayesNoUsableInput}

  - name: labels match no event, while it lasts
    interval: 1m
    input_series:
      - {series: 'streambayes_problem{job="j",instance="a",problem="labels_match_no_event"}', values: "0 1x14 0x5"}
    alert_rule_test:
      - eval_time: 14m
        alertname: StreambayesUnmatchedLabels
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "The labels of j have ids that match no event."}
      - {eval_time: 17m, alertname: StreambayesUnmatchedLabels}

  - name: one class only, while it lasts
    interval: 1m
    input_series:
      - {series: 'streambayes_problem{job="j",instance="a",problem="one_class_only"}', values: "0 1x14 0x5"}
    alert_rule_test:
      - eval_time: 14m
        alertname: StreambayesOneClass
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "j has heard of one class only. See join.default_label."}
      - {eval_time: 17m, alertname: StreambayesOneClass}

  - name: no better than guessing, while it lasts
    interval: 1m
    input_series:
      - {series: 'streambayes_problem{job="j",instance="a",problem="no_better_than_guessing"}', values: "0 1x14 0x5"}
    alert_rule_test:
      - eval_time: 14m
        alertname: StreambayesGuessing
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "The answers of j are no better than guessing."}
      - {eval_time: 17m, alertname: StreambayesGuessing}
