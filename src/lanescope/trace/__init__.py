"""What probes ask of a device, what comes back, and how to read it. Plain data only."""
