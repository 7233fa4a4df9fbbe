"""The formation model: texture judged by a control chart."""
