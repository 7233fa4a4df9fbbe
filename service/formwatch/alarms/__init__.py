"""The alarm rules at work, and the alarm list. Nothing else holds the state of an alarm."""
