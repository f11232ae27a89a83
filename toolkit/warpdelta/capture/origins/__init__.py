"""Who launches each kernel, and how much memory a call takes, from one call that is not timed."""
