"""What all layers share: declared values, alarm rules, camera geometry, clocks and timers."""
