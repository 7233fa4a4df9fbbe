"""What other systems see: REST, metrics, OPC UA and the operator page."""
