"""Speed and agreement, measured. Run `python -m benchmarks [section ...]` from the project's root."""
