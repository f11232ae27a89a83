"""The track-seeding workload."""
