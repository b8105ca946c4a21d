"""What every layer needs: errors, names and options, users' Python files, limits."""
