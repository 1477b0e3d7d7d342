"""The asyncio shell around the monitor: settings, workers and stored state."""
