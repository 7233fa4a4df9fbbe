"""Where pixels come from: cameras and image files."""
