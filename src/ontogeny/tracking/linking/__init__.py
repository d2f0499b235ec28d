"""Join detections through time."""
