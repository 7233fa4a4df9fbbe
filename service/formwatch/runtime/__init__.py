"""The running service: pipelines, alarms and the machine's state."""
