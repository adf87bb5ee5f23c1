"""What a worker measures about itself and its model, for the dashboard and Prometheus."""
