"""What a worker tells its operator. It observes the worker, and never changes an answer.

monitor.py    the calls through which a worker reports
figures.py    what has been committed, made of one part for each job: totals, health, quality,
              dead_letters, shift, tenants and model_summary
report.py     one worker's figures as the other workers get them, through exchange.py
overview.py   all workers' reports together; history.py keeps them over time
problems.py   what counts as trouble; status.py says when it began and ended
metrics.py    the figures for Prometheus
"""
