"""What every layer shares: the error type, array aliases, threads and progress."""
